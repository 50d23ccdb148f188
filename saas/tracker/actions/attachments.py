import re

from django.core.files.uploadedfile import UploadedFile

from saas.tracker.actions.recording import record
from saas.tracker.documents import Attachment, FieldChange, Issue
from saas.tracker.projects import get_project
from saas.tracker.reading import files_of, get_issue
from saas.tracker.values import ATTACHMENT_BYTES, ATTACHMENT_MB, ATTACHMENTS_AN_ISSUE, Person
from storage_backends import require, save_file, transact
from tenants import Member, Refused

# Formats that cannot hold script, known by their first bytes. SVG can, so it is only downloaded.
IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}


class FileTooLarge(Refused):
    status = 413

    def __init__(self) -> None:
        super().__init__(f"A file may be up to {ATTACHMENT_MB} MB. Link to it instead.")


def attach_file(
    key: str, number: int | None, upload: "UploadedFile[bytes]", by: Member
) -> Attachment:
    """Attach a file to an issue, or with no number keep it for the text that it was pasted into."""
    size = upload.size or 0
    if size > ATTACHMENT_BYTES:
        raise FileTooLarge
    get_project(key)
    start = upload.read(12)
    image_type = next((kind for kind, sign in IMAGES.items() if re.match(sign, start, re.S)), "")
    attachment = Attachment(
        project=key,
        number=number,
        file=save_file(upload),
        name=upload.name or "file",
        size=size,
        image_type=image_type,
        author=Person.of(by),
    )

    def work() -> None:
        if number is None:
            require(get_project(key))
        else:
            issue = get_issue(key, number)
            # Counted after the issue is read, so that a simultaneous upload forces a retry.
            if len(files_of(key, number)) >= ATTACHMENTS_AN_ISSUE:
                raise Refused(f"An issue holds {ATTACHMENTS_AN_ISSUE} files. Remove one first.")
            record(issue, by, FieldChange(field="file", new=attachment.name))
        attachment.save()

    transact(key, work)
    return attachment


def remove_file(key: str, attachment_id: str, by: Member) -> Attachment:
    def work() -> Attachment:
        attachment = Attachment.objects.get(project=get_project(key).key, id=attachment_id)
        if attachment.number is not None:
            issue = Issue.objects.get(project=key, number=attachment.number)
            record(issue, by, FieldChange(field="file", old=attachment.name))
        attachment.delete()
        return attachment

    return transact(key, work)
