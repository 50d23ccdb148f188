"""What ties an issue to other issues and to people: sub-issues, links and following."""

from django.http import HttpRequest
from ninja import Router

from saas.tracker import following, relations
from saas.tracker.actions import links
from saas.tracker.actions.following import set_following
from saas.tracker.api.issues import ISSUE
from saas.tracker.api.replies import FollowingOut, Items, LinkOut, SubIssuesOut
from saas.tracker.inputs import NewLink, address
from saas.tracker.reading import get_issue
from saas.tracker.values import LinkKind
from storage_backends import Page
from tenants import Role, current_member, requires

router = Router(tags=["Sub-issues, links and following"])


@router.get(f"{ISSUE}/sub-issues", response=SubIssuesOut)
def list_sub_issues(request: HttpRequest, key: str, number: int) -> dict[str, object]:
    """To add or remove one, set its `parent`."""
    items = relations.sub_issues_of(get_issue(key, number))
    return {"items": items, "next": None, **relations.Progress.of(items)._asdict()}


@router.get(f"{ISSUE}/links", response=Items[LinkOut])
def list_links(request: HttpRequest, key: str, number: int) -> Page[relations.Linked]:
    return Page(relations.links_of(get_issue(key, number)), None)


@router.post(f"{ISSUE}/links", response={201: LinkOut})
def add_link(request: HttpRequest, key: str, number: int, new: NewLink) -> dict[str, object]:
    """The other issue shows the link too. Adding it again changes nothing."""
    other = address(new.issue, key)
    links.add_link(key, number, new.kind, other, current_member())
    return {"kind": new.kind, "issue": get_issue(*other)}


@router.delete(ISSUE + "/links/{kind}/{other}", response={204: None})
def remove_link(request: HttpRequest, key: str, number: int, kind: LinkKind, other: str) -> None:
    """`other` is the other issue's key, such as WEB-2."""
    links.remove_link(key, number, kind, address(other, key), current_member())


@router.get(f"{ISSUE}/following", response=FollowingOut)
def read_following(request: HttpRequest, key: str, number: int) -> FollowingOut:
    issue = get_issue(key, number)
    return FollowingOut(following=following.follows(issue, current_member().email, []))


@router.put(f"{ISSUE}/following", response={204: None})
@requires(Role.VIEWER)
def follow(request: HttpRequest, key: str, number: int) -> None:
    """Get an email for each comment, and when the issue is closed or reopened."""
    set_following(key, number, current_member(), True)


@router.delete(f"{ISSUE}/following", response={204: None})
@requires(Role.VIEWER)
def stop_following(request: HttpRequest, key: str, number: int) -> None:
    set_following(key, number, current_member(), False)
