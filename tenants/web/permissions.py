"""The role that each workspace view needs.

`requires` enforces its own rule. The middleware also looks for the rules that a request will meet,
so that it can refuse before any of the view runs, and apply the default where there is none.
"""

import inspect
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

from asgiref.sync import iscoroutinefunction
from django.core.exceptions import ImproperlyConfigured

from tenants.context import current_scope
from tenants.models import Role
from tenants.people import current_member
from tenants.web import ninja
from tenants.web.access import READING
from tenants.web.gates import check_open

View = TypeVar("View", bound=Callable[..., Any])


class Rule(NamedTuple):
    read: Role
    write: Role
    when_closed: bool = False

    def enforce(self, method: str | None) -> None:
        if not self.when_closed:
            check_open(current_scope().tenant)
        current_member().require(self.read if method in READING else self.write)

    def loosens(self, methods: Iterable[str] = ("POST",)) -> bool:
        """Say whether it admits a request that the default refuses."""
        writes = any(method not in READING for method in methods)
        return self.when_closed or (writes and self.write < DEFAULT.write)


# For a view that declares nothing.
DEFAULT = Rule(read=Role.VIEWER, write=Role.MEMBER)

# The wrappers put above `@api.get` and its like, by the bare function that ninja calls instead.
_above_operations: dict[Any, list[Any]] = {}


def requires(
    read: Role, *, write: Role | None = None, when_closed: bool = False
) -> Callable[[View], View]:
    """Make a view, a method, a view class or a ninja operation need a role, and another to write.

    With `when_closed`, it also works while the workspace is suspended or awaits deletion. Where
    several rules apply, the caller must meet them all.
    """
    rule = Rule(Role(read), Role(write or read), when_closed)

    def decorate(view: Any) -> Any:
        guarded = _guard_class(view, rule) if isinstance(view, type) else _guard(view, rule)
        guarded.workspace_rule = _strictest([rule, *declared_on([view])])
        if operation := ninja.operation_made_from(view):
            if rule.loosens(operation.methods):
                raise ImproperlyConfigured(
                    f"Put @requires directly above `def {view.__name__}`, below ninja's decorator."
                )
            _above_operations.setdefault(operation.view_func, []).append(guarded)
        return guarded

    return cast(Callable[[View], View], decorate)


def rule_of(view: Any, method: str = "GET") -> Rule:
    """Return what a request must meet, given the view that its URL resolves to."""
    layers, above = _layers(view, method)
    return _strictest([*(declared_on(layers) or [DEFAULT]), *declared_on(above)])


def layers_of(view: Any, method: str) -> list[Any]:
    """Return every function and class on which a request's rule may be declared."""
    return [layer for each in _layers(view, method) for layer in each]


def declared_on(layers: Iterable[Any]) -> list[Rule]:
    return [layer.workspace_rule for layer in layers if hasattr(layer, "workspace_rule")]


def class_of(view: Any) -> Any:
    """Return the class behind `as_view()`. REST framework's viewsets keep it as `cls`."""
    return getattr(view, "view_class", None) or getattr(view, "cls", None)


def _layers(view: Any, method: str) -> tuple[list[Any], list[Any]]:
    """Return the layers that a request passes through, and the wrappers that ninja skips."""
    operations = [each for each in ninja.operations_of(view) if method in each.methods][:1]
    layers = [view, *_class_layers(view, method.lower())]
    layers += [layer for each in operations for layer in (each.run, each.view_func)]
    return layers, [wrapper for each in operations for wrapper in _wrappers_above(each.view_func)]


def _class_layers(view: Any, method: str) -> Iterator[Any]:
    if cls := class_of(view):
        name = "get" if method == "head" and not hasattr(cls, "head") else method
        yield from (cls, getattr(cls, "dispatch", None))
        if method in getattr(cls, "http_method_names", ()):
            yield getattr(cls, getattr(view, "actions", {}).get(name, name), None)


def _wrappers_above(function: Any) -> Iterator[Any]:
    for wrapper in _above_operations.get(function, ()):
        # Skip a wrapper that has since become an operation of its own.
        if ninja.operation_made_from(wrapper).view_func is function:
            yield wrapper


def _strictest(rules: list[Rule]) -> Rule:
    reads, writes, when_closed = zip(*rules, strict=True)
    return Rule(max(reads), max(writes), all(when_closed))


def _guard_class(cls: Any, rule: Rule) -> Any:
    """Return a subclass, so that the class itself can be mounted under another rule."""
    names = {name: getattr(cls, name) for name in ("__module__", "__qualname__", "__doc__")}
    return type(cls.__name__, (cls,), {**names, "dispatch": _guard(cls.dispatch, rule)})


def _guard(view: Any, rule: Rule) -> Any:
    def check(args: tuple[Any, ...]) -> None:
        # A test may call a view with no middleware. The request is then among the arguments.
        request = current_scope().request or next((x for x in args if hasattr(x, "META")), None)
        rule.enforce(request and request.method)

    def function(*args: Any, **kwargs: Any) -> Any:
        check(args)
        return view(*args, **kwargs)

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        check(args)
        return await view(*args, **kwargs)

    async def stream(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        check(args)
        async for item in view(*args, **kwargs):
            yield item

    if inspect.isasyncgenfunction(view):
        return wraps(view)(stream)
    return wraps(view)(coroutine) if iscoroutinefunction(view) else wraps(view)(function)
