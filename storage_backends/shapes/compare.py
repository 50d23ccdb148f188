"""Find the changes between two shapes of a class that would lose or misread stored documents.

A recorded shape also keeps some history: a field is marked "added" if older records lack it, and
stays on as "removed" since records may still hold it. Comparing passes both marks to the new shape.
"""

from collections.abc import Iterator
from copy import deepcopy
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

from storage_backends.shapes.describe import CONSTRAINTS, Shape

UPGRADE = "raise Meta.version and convert old records in upgrade()"
NEW_CLASS = "Restore it, or declare a new class and copy the documents in a task"

# The constraints that are limits, and whether a higher one is tighter.
_LIMITS = {"gt": True, "ge": True, "min_length": True} | dict.fromkeys(
    ("lt", "le", "max_length", "max_digits", "decimal_places"), False
)


class UnsafeChange(NamedTuple):
    # The stored names of the class and of the fields that lead to the change, joined by dots.
    path: str
    problem: str
    remedy: str = f"Restore it, or {UPGRADE}"
    upgrade_helps: bool = True


def compare(name: str, old: Shape, new: Shape) -> list[UnsafeChange]:
    """Return the unsafe changes to the class stored under this name, and mark `new`'s history."""
    upgraded = new["version"] > old["version"] and "upgrade" in new
    identity = {new["group"], *new["key"]}
    changes = list(_meta_changes(name, old, new))
    for change in _object_changes(name, old, new):
        if change.upgrade_helps and change.path.partition(".")[2] in identity:
            # A record's key is never rewritten.
            changes.append(change._replace(remedy=NEW_CLASS))
        elif not (upgraded and change.upgrade_helps):
            changes.append(change)
    return changes


def resembles(old: Shape, new: Shape) -> bool:
    """Say whether one class looks like another under a new name: most fields are in both."""
    before, after = _live(old["fields"]).keys(), new["fields"].keys()
    return 2 * len(before & after) > min(len(before), len(after))


def _meta_changes(name: str, old: Shape, new: Shape) -> Iterator[UnsafeChange]:
    for option in ("group", "key"):
        if old[option] != new[option]:
            change = f"Meta.{option} changed from {old[option]!r} to {new[option]!r}"
            remedy = f"{NEW_CLASS}. To rename its field, use StoredAs"
            yield UnsafeChange(name, f"{change}, so stored documents would not be found", remedy)
    if new["version"] < old["version"]:
        problem = f"Meta.version fell from {old['version']} to {new['version']}"
        yield UnsafeChange(name, f"{problem}, so newer records would be misread", "Restore it")
    elif old["version"] > 1 and "upgrade" in old and "upgrade" not in new:
        problem = "upgrade() was removed, though older records and exports need it"
        yield UnsafeChange(name, problem, "Restore it")


def _object_changes(path: str, old: Shape, new: Shape) -> Iterator[UnsafeChange]:
    yield from _new_validators(path, old, new, "validators")
    before, after = old["fields"], new["fields"]
    live = _live(before)
    appeared = [name for name in after if name not in live]
    for name, field in after.items():
        if name not in live or "added" in before[name]:
            yield from _default_changes(f"{path}.{name}", live.get(name), field)
        if name in before:
            yield from _field_changes(f"{path}.{name}", before[name], field)
    for name in [name for name in before if name not in after]:
        if name in live and appeared:
            yield UnsafeChange(
                f"{path}.{name}",
                f"the field went and {' and '.join(map(repr, appeared))} came. If that is a "
                "rename, the stored values would vanish",
                f'Declare the renamed field as Annotated[..., StoredAs("{name}")], or {UPGRADE}',
            )
        elif name in live and not _has_default(live[name]):
            yield UnsafeChange(
                f"{path}.{name}",
                "a required field was removed, so the running release could not read new records",
                f"Give it a default in one release and remove it in the next, or {UPGRADE}",
            )
        after[name] = before[name] | {"removed": True}


def _default_changes(path: str, old: Shape | None, new: Shape) -> Iterator[UnsafeChange]:
    """For a field that older records lack. `old` is None if this change adds it."""
    if "default" in new:
        new["added"] = True
        if old and old["default"] != new["default"]:
            change = f"the default changed from {old['default']!r} to {new['default']!r}"
            yield UnsafeChange(path, f"{change}, and with it every record older than the field")
        return
    problem = (
        "its default_factory would give older records a new value on every read"
        if "default_varies" in new
        else "the field is required, and older records lack it"
    )
    yield UnsafeChange(path, problem, f"Give it a constant default, or {UPGRADE}")


def _field_changes(path: str, old: Shape, new: Shape) -> Iterator[UnsafeChange]:
    if "detail" in old and "detail" not in new:
        problem = "a Detail field became a listed one, so lists would show its default"
        remedy = "Restore it, add a listed field, and fill that in a task"
        yield UnsafeChange(path, problem, remedy, upgrade_helps=False)
    elif "detail" in new and "detail" not in old:
        problem = "a listed field became a Detail, so the running release would list its default"
        yield UnsafeChange(path, problem)
    yield from _new_validators(path, old, new, "field_validators")
    yield from _type_changes(path, old, new)


def _type_changes(path: str, old: Shape, new: Shape) -> Iterator[UnsafeChange]:
    if "null" in old and "null" not in new and new["type"] != "Any":
        yield UnsafeChange(path, "None is no longer allowed, so records with it would not load")
    for before in _members(old):
        if successors := [each for each in _members(new) if _reads(each, before)]:
            # Of a union's models, the one that fits best.
            after = min(successors, key=lambda s: len([*_narrowings(path, before, deepcopy(s))]))
            yield from _narrowings(path, before, after)
        else:
            yield UnsafeChange(path, f"the type changed from {_label(old)} to {_label(new)}")
            return


def _reads(new: Shape, old: Shape) -> bool:
    """Say whether the new type loads the old one's JSON as the same values, constraints apart."""
    if (old["type"], new["type"]) == ("choice", "str"):
        return all(isinstance(each, str) for each in old["choices"])
    if new["type"] == "Any":
        return old["type"] in ("Any", "str", "int", "float", "bool")
    return new["type"] == old["type"] and len(new.get("of", ())) == len(old.get("of", ()))


def _narrowings(path: str, old: Shape, new: Shape) -> Iterator[UnsafeChange]:
    for name in CONSTRAINTS:
        if name in new and not _implied(name, new[name], old):
            change = f"the constraint {name}={new[name]!r} is new or tighter"
            yield UnsafeChange(path, f"{change}, so a stored value may not load as it was")
    if "choices" in new and (gone := [v for v in old["choices"] if v not in new["choices"]]):
        choices = ", ".join(map(repr, gone))
        yield UnsafeChange(path, f"{choices} is no longer a choice, so its records would not load")
    if "fields" in new:
        yield from _object_changes(path, old, new)
    else:
        yield from _new_validators(path, old, new, "validators")
    for before, after in zip(old.get("of", ()), new.get("of", ()), strict=True):
        yield from _type_changes(path, before, after)


def _new_validators(path: str, old: Shape, new: Shape, kind: str) -> Iterator[UnsafeChange]:
    if new.get(kind, 0) > old.get(kind, 0):
        yield UnsafeChange(path, "a validator was added, which may refuse or alter stored values")


def _implied(name: str, value: Any, old: Shape) -> bool:
    """Say whether every value that the old constraints let in meets this one."""
    if old.get(name) == value:
        return True
    # "gt" and "ge" limit the same end, and so do "lt" and "le".
    twin = {"gt": "ge", "ge": "gt", "lt": "le", "le": "lt"}.get(name, name)
    earlier = old.get(name, old.get(twin))
    if name not in _LIMITS or earlier is None:
        return False
    try:
        earlier, value = Decimal(str(earlier)), Decimal(str(value))
    except InvalidOperation:
        # Dates sort as their text does.
        earlier, value = str(earlier), str(value)
    if earlier == value:
        return name in old or name in ("ge", "le")
    return bool(earlier > value) == _LIMITS[name]


def _members(node: Shape) -> list[Shape]:
    return list(node["of"]) if node["type"] == "union" else [node]


def _label(node: Shape) -> str:
    inner = list(map(_label, node.get("of", ())))
    if node["type"] == "union":
        return " | ".join(inner)
    return f"{node['type']}[{', '.join(inner)}]" if inner else str(node["type"])


def _live(fields: dict[str, Shape]) -> dict[str, Shape]:
    return {name: field for name, field in fields.items() if "removed" not in field}


def _has_default(field: Shape) -> bool:
    return "default" in field or "default_varies" in field
