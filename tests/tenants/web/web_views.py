"""A workspace URLconf that uses Django and ninja as a project would."""

import asyncio

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.decorators import permission_required
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse, JsonResponse, StreamingHttpResponse
from django.shortcuts import resolve_url
from django.template import RequestContext, Template
from django.urls import include, path, reverse
from django.utils.decorators import method_decorator
from django.views import View
from django.views.decorators.cache import never_cache
from ninja import NinjaAPI
from ninja.decorators import decorate_view
from shelf.books import urlpatterns as books
from shelf.documents import Book

import storage_backends
from tenants import QuotaExceeded, Role, members, requires


def ok(request):
    return HttpResponse()


def everywhere(name, rule):
    """Return the URLs of a view for POST in each place where a rule can be put."""

    async def coroutine(request):
        return HttpResponse()

    class Plain(View):
        def post(self, request):
            return HttpResponse()

    class Method(View):
        @rule
        def post(self, request):
            return HttpResponse()

    class Adapted(View):
        @method_decorator(rule)
        def post(self, request):
            return HttpResponse()

    class Async(View):
        @rule
        async def post(self, request):
            return HttpResponse()

    class AsyncPlain(View):
        async def post(self, request):
            return HttpResponse()

    @method_decorator(rule, name="dispatch")
    class Dispatch(Plain):
        pass

    class Child(rule(Plain)):
        def dispatch(self, request):
            return HttpResponse()

    views = {
        "function": rule(ok),
        "coroutine": rule(coroutine),
        "under": never_cache(rule(ok)),
        "over": rule(never_cache(ok)),
        "method": Method.as_view(),
        "adapted": Adapted.as_view(),
        "async-method": Async.as_view(),
        "async-class": rule(AsyncPlain).as_view(),
        "async-as-view": rule(AsyncPlain.as_view()),
        "dispatch": Dispatch.as_view(),
        "class": rule(Plain).as_view(),
        "child": Child.as_view(),
        "as-view": rule(Plain.as_view()),
    }
    api = NinjaAPI(urls_namespace=name)
    api.post("/operation")(rule(lambda request: {}))
    api.put("/operation")(lambda request: {})
    api.post("/coroutine")(rule(coroutine))
    api.post("/view")(decorate_view(rule)(lambda request: {}))
    return [
        *(path(f"{name}/{place}/", view) for place, view in views.items()),
        path(f"{name}/bare-class/", Plain.as_view()),
        path(f"api/{name}/", api.urls),
    ]


PLACES = [str(url.pattern).split("/")[1] for url in everywhere("places", requires(Role.OWNER))[:-2]]


class Mixed(View):
    @requires(Role.ADMIN)
    def get(self, request):
        return HttpResponse()

    def post(self, request):
        return HttpResponse()

    def delete(self, request):
        return self.erase()

    @requires(Role.OWNER)
    def erase(self):
        return HttpResponse()


def hiding(view):
    return lambda request: view(request)


api = NinjaAPI()
ERRORS = {
    "conflict": storage_backends.Conflict(),
    "unavailable": storage_backends.Unavailable(),
    "quota": QuotaExceeded("Full."),
    "denied": PermissionDenied(),
    "cursor": storage_backends.InvalidCursor(),
    "bug": ZeroDivisionError(),
    "own": storage_backends.TooLarge(),
}
api.add_exception_handler(storage_backends.TooLarge, lambda *_: HttpResponse(status=418))


@requires(Role.OWNER)
@api.get("/above")
@api.post("/above")
def above(request):
    return {}


def twice(request):
    return {}


api.get("/bare")(twice)
api.get("/guarded")(requires(Role.OWNER)(twice))


@api.get("/fail/{name}")
def fail(request, name: str):
    raise ERRORS[name]


@api.get("/book")
async def missing_book(request):
    return Book.objects.get(id="0" * 32)


def who(request):
    return HttpResponse(f"{request.user.email} {getattr(request.user, 'loaded_by', '')}".strip())


def sign_out(request):
    auth.logout(request)
    return HttpResponse()


def cycle(request):
    request.session.cycle_key()
    return HttpResponse()


def links(request):
    template = Template(
        '{% load static %}{% static "a.css" %} {% get_media_prefix %} {% url "login" %}'
    )
    static, media, login = template.render(RequestContext(request)).split()
    found = {name: reverse(name) for name in ("admin:index", "books", "shared", "both:page")}
    found |= {"static": static, "media": media, "login": login}
    found |= {"LOGIN_URL": resolve_url(settings.LOGIN_URL), "route": request.resolver_match.route}
    return JsonResponse(found)


def titles():
    return ",".join(book.title for book in Book.objects.order_by("-added").page(9).items)


async def read_later(request):
    await asyncio.sleep(0)
    return HttpResponse(f"{titles()} {len(members())}")


async def stream_later(request):
    async def chunks():
        for _ in range(2):
            await asyncio.sleep(0)
            yield titles()

    return StreamingHttpResponse(chunks())


urlpatterns = [
    *everywhere("owners", requires(Role.OWNER)),
    *everywhere("anyone", requires(Role.VIEWER, when_closed=True)),
    path("bare/", ok),
    path("mixed/", Mixed.as_view()),
    path("stacked/", requires(Role.VIEWER)(requires(Role.VIEWER, write=Role.ADMIN)(ok))),
    path("hidden/", hiding(requires(Role.OWNER)(ok))),
    path("api/who", who),
    path("api/", api.urls),
    path("shared/", ok, name="shared"),
    path("both/", include(([path("", ok, name="page")], "both"))),
    path("staff/", permission_required("auth.add_user")(ok)),
    path("broken/", lambda request: 1 / 0),
    *(path(f"{v.__name__}/", v) for v in (who, sign_out, cycle, links, read_later, stream_later)),
    *books,
]
