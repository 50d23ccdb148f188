"""Comments and files on an issue, and what the text editor asks for."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from saas.tracker import reading
from saas.tracker.actions import attachments, comments
from saas.tracker.actions.following import MENTIONS_A_TEXT
from saas.tracker.directory import handle_of, with_handle
from saas.tracker.documents import Comment
from saas.tracker.inputs import CommentChanges, Invalid, NewComment
from saas.tracker.markdown import link_to, mentions, render_all
from saas.tracker.pages.forms import REFUSALS, idempotency_key, parse, refuse, seen, showing, typed
from saas.tracker.values import TEXT_LENGTH
from storage_backends import DoesNotExist
from tenants import Role, current_member, members, requires

COMMENT_FORM = "tracker/comment_edit.html"


@requires(Role.MEMBER)
@require_POST
def add_comment(request: HttpRequest, key: str, number: int) -> HttpResponse:
    try:
        new = parse(NewComment, request)
        comment = comments.add_comment(
            key, number, new, current_member(), idempotency_key(request, new)
        )
    except (*REFUSALS, DoesNotExist) as error:
        return refuse(request, error, COMMENT_FORM, {"key": key, "number": number})
    warn_of_unclear_mentions(request, new.body)
    return _to_entry(key, number, comment.serial)


@requires(Role.MEMBER)
def edit_comment(request: HttpRequest, key: str, number: int, serial: int) -> HttpResponse:
    context: dict[str, Any] = {"key": key, "number": number}
    if request.method != "POST":
        reading.get_issue(key, number)
        comment = Comment.objects.get(project=key, number=number, serial=serial)
        return render(request, COMMENT_FORM, {**context, "form": showing(body=comment.body)})
    try:
        changes = parse(CommentChanges, request)
        comments.edit_comment(key, number, serial, changes, current_member(), seen(request))
    except (*REFUSALS, DoesNotExist) as error:
        return refuse(request, error, COMMENT_FORM, context)
    warn_of_unclear_mentions(request, changes.body)
    return _to_entry(key, number, serial)


@requires(Role.MEMBER)
@require_POST
def delete_comment(request: HttpRequest, key: str, number: int, serial: int) -> HttpResponse:
    comments.delete_comment(key, number, serial, current_member())
    return _to_entry(key, number, serial)


@requires(Role.MEMBER)
@require_POST
def attach(request: HttpRequest, key: str, number: int) -> HttpResponse:
    for upload in _uploads(request):
        attachments.attach_file(key, number, upload, current_member())
    return redirect("issue", key, number)


@requires(Role.MEMBER)
@require_POST
def paste(request: HttpRequest, key: str) -> HttpResponse:
    """Keep a file that was pasted into the editor, and return the Markdown that shows it."""
    attachment = attachments.attach_file(key, None, _uploads(request)[0], current_member())
    return JsonResponse({"markdown": link_to(attachment)}, status=201)


@requires(Role.VIEWER)
def download(request: HttpRequest, key: str, attachment_id: str) -> HttpResponseBase:
    return reading.download(key, attachment_id)


@requires(Role.MEMBER)
@require_POST
def remove_file(request: HttpRequest, key: str, attachment_id: str) -> HttpResponse:
    number = attachments.remove_file(key, attachment_id, current_member()).number
    return redirect("issue", key, number) if number else redirect("issues", key)


@requires(Role.MEMBER)
@require_POST
def preview(request: HttpRequest, key: str) -> HttpResponse:
    [html] = render_all([typed(request).get("body", "")[:TEXT_LENGTH]], key)
    return HttpResponse(html or "<p>Nothing to preview.</p>")


@requires(Role.VIEWER)
def people(request: HttpRequest) -> HttpResponse:
    """List the members. Pages ask for this only when someone opens a menu or types an @."""
    everyone = members()
    found = [
        {"email": member.email, "name": member.name, "handle": handle_of(member, everyone)}
        for member in everyone
    ]
    return JsonResponse({"me": current_member().email, "people": found})


def warn_of_unclear_mentions(request: HttpRequest, text: str) -> None:
    handles = sorted(mentions(text))[:MENTIONS_A_TEXT]
    everyone = members() if handles else []
    for handle in handles:
        if len(meant := with_handle(handle, everyone)) > 1:
            options = " or ".join(f"@{handle_of(each, everyone)}" for each in meant)
            messages.warning(
                request, f"@{handle} fits several people, so it mailed nobody. Write {options}."
            )


def _to_entry(key: str, number: int, serial: int) -> HttpResponse:
    page = reading.timeline_page(serial)
    query = {"page": page} if page > 1 else None
    return redirect(reverse("issue", args=[key, number], query=query, fragment=f"entry-{serial}"))


def _uploads(request: HttpRequest) -> list[Any]:
    if uploads := request.FILES.getlist("file"):
        return uploads
    raise Invalid("Choose a file to attach.")
