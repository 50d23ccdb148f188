"""A move's progress card, which polls, and its Cancel button."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from tenants.context import current_tenant
from tenants.errors import Refused
from tenants.models import Move, Role
from tenants.moves.actions import cancel_move
from tenants.web.permissions import requires
from tenants.workspaces.audit import record


@requires(Role.ADMIN)
@require_safe
def progress(request: HttpRequest, pk: int) -> HttpResponse:
    return render_progress(request, get_object_or_404(current_tenant().moves, pk=pk))


@requires(Role.ADMIN)
@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    move = get_object_or_404(current_tenant().moves, pk=pk)
    try:
        cancel_move(move)
    except Refused as error:
        messages.warning(request, str(error))
    else:
        summary = f"Cancelled the move to {move.to_tier.capitalize()}"
        record(move.tenant, "plan.cancelled", summary, by=request.user)
        messages.success(request, "The move was cancelled. The workspace stays where it was.")
    return redirect("workspace:plan")


def render_progress(request: HttpRequest, move: Move, **urls: str) -> HttpResponse:
    """Answer the card's poll. Outside a workspace, pass `progress_url` and `cancel_url`."""
    if move.ended:
        return HttpResponseClientRefresh()
    return render(request, "tenants/moves/progress.html", {"move": move, **urls})
