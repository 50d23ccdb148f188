"""Make the files that a saved text shows its issue's own."""

from saas.tracker.documents import Attachment, Issue
from saas.tracker.inputs import Invalid, digest
from saas.tracker.markdown import FILE
from saas.tracker.projects import all_projects
from storage_backends import open_file, save_file

FILES_A_SAVE = 10


def adopt_files(issue: Issue, new: str, old: str = "") -> str:
    """Attach what was pasted, and copy another issue's files. Return the text to store."""
    ids = set(FILE.findall(new)) - set(FILE.findall(old))
    if not ids:
        return new
    if len(ids) > FILES_A_SAVE:
        raise Invalid(f"Add at most {FILES_A_SAVE} files at once. Save, then add the rest.")
    found = list(Attachment.objects.filter(project=issue.project, id__in=ids))
    if elsewhere := ids - {each.id for each in found}:
        keys = [project.key for project in all_projects()]
        found += Attachment.objects.filter(project__in=keys, id__in=elsewhere)
    for attachment in found:
        if (attachment.project, attachment.number) == (issue.project, None):
            attachment.number = issue.number
            attachment.save()
        elif (attachment.project, attachment.number) != (issue.project, issue.number):
            new = new.replace(
                f"attachment:{attachment.id}", f"attachment:{_copy(attachment, issue)}"
            )
    return new


def _copy(original: Attachment, issue: Issue) -> str:
    """Return the id of an issue's copy of a file. It is derived, so that there is only one."""
    place = {"project": issue.project, "id": digest(original.id, issue.key)[:24]}
    if not Attachment.objects.find(**place):
        with open_file(original.file) as content:
            name = save_file(content)
        kept = original.model_dump(include={"name", "size", "image_type", "author"})
        Attachment.model_validate(kept | place | {"number": issue.number, "file": name}).save()
    return place["id"]
