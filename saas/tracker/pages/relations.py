"""An issue's parent, sub-issues and links, and following it."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from saas.tracker.actions.following import set_following
from saas.tracker.actions.links import add_link, remove_link, set_parent
from saas.tracker.following import follows
from saas.tracker.inputs import Invalid, Relation, address
from saas.tracker.pages.forms import go_back, parse
from saas.tracker.reading import get_issue
from saas.tracker.values import LinkKind
from tenants import Role, current_member, requires


@requires(Role.MEMBER)
@require_POST
def relate(request: HttpRequest, key: str, number: int) -> HttpResponse:
    """Add a relation to another issue, or with `remove` end it."""
    asked, by, removing = parse(Relation, request), current_member(), "remove" in request.POST
    other = address(asked.issue, key)
    if asked.kind in LinkKind.values:
        (remove_link if removing else add_link)(key, number, LinkKind(asked.kind), other, by)
    elif other[0] != key:
        raise Invalid(f"A sub-issue and its parent are in one project. Give an issue of {key}.")
    else:
        child, parent = (number, other[1]) if asked.kind == "parent" else (other[1], number)
        if not removing:
            set_parent(key, child, parent, by)
        elif get_issue(key, child).parent_id == parent:
            set_parent(key, child, None, by)
    return redirect("issue", key, number)


@requires(Role.VIEWER)
def following(request: HttpRequest, key: str, number: int) -> HttpResponse:
    """Emails link here. Opening it changes nothing, since mail scanners open links too."""
    me = current_member()
    if request.method == "POST":
        set_following(key, number, me, "stop" not in request.POST)
        return go_back(request, "issue", key, number)
    issue = get_issue(key, number)
    context = {"key": key, "issue": issue, "following": follows(issue, me.email, [])}
    return render(request, "tracker/issue_following.html", context)
