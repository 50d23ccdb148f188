"""What belongs to an issue: comments, history and attachments."""

from django.http import HttpRequest, HttpResponseBase
from ninja import File, Header, Query, Router, UploadedFile

from saas.tracker import reading
from saas.tracker.actions import attachments, comments
from saas.tracker.api.issues import ISSUE
from saas.tracker.api.parameters import Idempotency, Paging
from saas.tracker.api.projects import PROJECT
from saas.tracker.api.replies import AttachmentOut, CommentOut, EventOut, Items, TextOut
from saas.tracker.documents import Attachment, Comment, Event
from saas.tracker.inputs import CommentChanges, NewComment
from storage_backends import Page
from tenants import current_member

router = Router(tags=["Comments, history and files"])
COMMENT = ISSUE + "/comments/{number:serial}"
ATTACHMENT = PROJECT + "/attachments/{id:attachment_id}"
BINARY: dict[str, object] = {kind: {} for kind in ("application/octet-stream", *attachments.IMAGES)}


@router.get(f"{ISSUE}/comments", response=Items[CommentOut])
def list_comments(
    request: HttpRequest, key: str, number: int, paging: Query[Paging]
) -> Page[Comment]:
    return reading.entries(Comment, key, number, paging.limit, paging.cursor)


@router.post(f"{ISSUE}/comments", response={201: CommentOut})
def add_comment(
    request: HttpRequest, key: str, number: int, new: NewComment, idempotency: Header[Idempotency]
) -> Comment:
    return comments.add_comment(key, number, new, current_member(), idempotency.digest)


@router.patch(COMMENT, response=CommentOut)
def edit_comment(
    request: HttpRequest, key: str, number: int, serial: int, changes: CommentChanges
) -> Comment:
    """Only its author may."""
    return comments.edit_comment(key, number, serial, changes, current_member())


@router.delete(COMMENT, response={204: None})
def delete_comment(request: HttpRequest, key: str, number: int, serial: int) -> None:
    """Its author or an admin may."""
    comments.delete_comment(key, number, serial, current_member())


@router.get(f"{ISSUE}/history", response=Items[EventOut])
def list_history(request: HttpRequest, key: str, number: int, paging: Query[Paging]) -> Page[Event]:
    return reading.entries(Event, key, number, paging.limit, paging.cursor)


@router.get(ISSUE + "/history/{number:serial}/body", response=TextOut)
def read_earlier_body(request: HttpRequest, key: str, number: int, serial: int) -> TextOut:
    """The whole description that this event replaced."""
    return TextOut(body=reading.earlier_text(key, number, serial)[2])


@router.get(f"{ISSUE}/attachments", response=Items[AttachmentOut])
def list_attachments(request: HttpRequest, key: str, number: int) -> Page[Attachment]:
    return Page(reading.files_of(key, number), None)


@router.post(f"{ISSUE}/attachments", response={201: AttachmentOut})
def attach_file(
    request: HttpRequest, key: str, number: int, file: File[UploadedFile]
) -> Attachment:
    return attachments.attach_file(key, number, file, current_member())


@router.get(ATTACHMENT, openapi_extra={"responses": {200: {"content": BINARY}}})
def download_attachment(request: HttpRequest, key: str, attachment_id: str) -> HttpResponseBase:
    """The file itself, or a redirect to a short-lived URL for it."""
    return reading.download(key, attachment_id)


@router.delete(ATTACHMENT, response={204: None})
def remove_attachment(request: HttpRequest, key: str, attachment_id: str) -> None:
    attachments.remove_file(key, attachment_id, current_member())
