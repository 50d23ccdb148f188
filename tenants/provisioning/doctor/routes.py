"""Whether the catalog agrees with the stores, as it may not after a restore."""

from storage_backends import Unavailable, arbiter
from tenants.errors import Refused
from tenants.models import Placement, Route, Tenant
from tenants.provisioning.survey import survey_stores
from tenants.routes import route_from

NAMED = 10
REMEDY = "Run `manage.py tenant reconcile`."


def check_routes() -> None:
    routes = Route.objects.select_related("tenant", "source", "target")
    # The second look tells a disagreement from a change that was under way.
    suspects = [route.pk for route in routes.iterator() if _disagrees(route)]
    slugs = [route.tenant.slug for route in routes.filter(pk__in=suspects) if _disagrees(route)]
    tenants = Tenant.objects.values_list("slug", flat=True)
    slugs += tenants.filter(state=Tenant.State.LOST)
    if slugs:
        raise Refused(f"The stores say otherwise of {_some(slugs)}. {REMEDY}")
    if unowned := [*tenants.filter(state=Tenant.State.ACTIVE, suspended=True, memberships=None)]:
        adopt = "Run `manage.py tenant adopt SLUG --owner EMAIL`."
        raise Refused(f"Recovered workspaces have no owner: {_some(unowned)}. {adopt}")


def check_placements(timeout: float) -> None:
    survey = survey_stores(timeout)
    if unknown := survey.labels.keys() - set(Placement.objects.values_list("pk", flat=True)):
        raise Refused(f"The stores hold placements that it lacks: {_some([*unknown])}. {REMEDY}")
    if survey.problems:
        raise Refused(survey.problems[0])


def _disagrees(row: Route) -> bool:
    route, tenant = route_from(row), row.tenant
    try:
        if arbiter.is_behind(route):
            return True
        state = arbiter.read(route.source)
    except Unavailable:
        # The store's own checks report that.
        return False
    if state.has_left:
        return False
    deed, restoring = state.deed, tenant.state == Tenant.State.RESTORING
    term = max(state.term, state.departure.term if state.departure else 0)
    return term > route.term or (
        deed is not None
        and (deed.restoring, bool(deed.delete_after)) != (restoring, bool(tenant.delete_after))
    )


def _some(names: list[str]) -> str:
    more = f" and {len(names) - NAMED:,} more" if len(names) > NAMED else ""
    return ", ".join(sorted(names)[:NAMED]) + more
