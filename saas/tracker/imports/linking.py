"""An import's last steps: once every row is an issue, give them their parents and links.

Each of these can be repeated, so the checkpoint moves once a step.
"""

import time
from collections import defaultdict

from saas.tracker.actions.links import add_link, set_parent
from saas.tracker.documents import ImportedFields, Issue
from saas.tracker.history import mark
from saas.tracker.imports.checking import read_part, report_late
from saas.tracker.imports.documents import Import, ImportedRow, ImportSource
from saas.tracker.imports.planned import PlannedIssue, PlannedRelation
from saas.tracker.imports.reading import Problem
from saas.tracker.imports.reading.mapping import FIELDS
from saas.tracker.inputs import Invalid
from storage_backends import DoesNotExist, TooLarge, transact
from tenants import STEP


def link_some(run: Import, source: ImportSource) -> None:
    """Raises Conflict if the import was stopped meanwhile, or another worker is ahead."""
    deadline = time.monotonic() + STEP
    for planned in read_part(source, run.linked):
        if planned.relations:
            _link(run, planned)
        run.linked += 1
        if time.monotonic() > deadline:
            break
    run.save()


def _link(run: Import, planned: PlannedIssue) -> None:
    number = _number(run.project, planned)
    issue = Issue.objects.find(project=run.project, number=number) if number else None
    if issue is None:
        return
    # What an earlier import has made stays removed, if someone has removed it.
    made = issue.origin.relations if issue.origin else []
    marks, refused = [], []
    for relation in planned.relations:
        if (name := mark([relation.kind, relation.key])) not in made:
            if cause := _relate(run, issue, relation):
                refused.append((relation, cause))
            else:
                marks.append(name)

    def remember() -> None:
        now = Issue.objects.find(project=run.project, number=issue.number)
        if now and now.origin:
            relations = list(dict.fromkeys([*now.origin.relations, *marks]))
            now.origin = now.origin.model_copy(update={"relations": relations})
        if now:
            now.has_fields |= bool(refused)
            now.save()

    if refused:
        causes = " ".join(f"“{FIELDS[e.kind]} {e.key}”: {cause}" for e, cause in refused)
        message = f"Kept as an imported field. {causes}"
        try:
            transact(run.project, lambda: _keep(issue, [relation for relation, _ in refused]))
        except TooLarge:
            message = f"Left out. {causes}"
        transact(run.project, lambda: report_late(run, Problem(row=planned.row, message=message)))
    if marks or refused:
        transact(run.project, remember)


def _relate(run: Import, issue: Issue, relation: PlannedRelation) -> str:
    """Return why the relation cannot be made, or "" once it has been."""
    if not (other := _number(run.project, relation)):
        return "No single issue in the file or the project has that key."
    try:
        if relation.kind != "parent":
            add_link(run.project, issue.number, relation.kind, (run.project, other), None)
        elif issue.parent_id in (None, other) or run.update:
            set_parent(run.project, issue.number, other, None)
        else:
            return f"{issue.key} has another parent."
    except Invalid as error:
        return str(error).partition(": ")[2]
    except DoesNotExist:
        return "The issue has been deleted."
    except TooLarge:
        return "The two descriptions are too long to be saved together."
    return ""


def _keep(issue: Issue, relations: list[PlannedRelation]) -> None:
    keys = defaultdict(list)
    for relation in relations:
        keys[FIELDS[relation.kind]].append(relation.key)
    fields = ImportedFields.objects.find(project=issue.project, number=issue.number)
    fields = fields or ImportedFields(project=issue.project, number=issue.number)
    for name, listed in keys.items():
        lines = fields.content[name].split("\n") if name in fields.content else []
        fields.content[name] = "\n".join(lines + [key for key in listed if key not in lines])
    fields.save()


def _number(project: str, row: PlannedIssue | PlannedRelation) -> int | None:
    if row.number or not row.fingerprint:
        return row.number
    proof = ImportedRow.objects.find(project=project, fingerprint=row.fingerprint)
    return proof.number if proof else None
