"""A workspace URLconf whose views do what leaks in other tenancy libraries."""

from concurrent.futures import ThreadPoolExecutor

from asgiref.sync import sync_to_async
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import path

from storage_backends import NoTenant
from tests.storage_backends.cards import Card
from tests.support.shelf.urls import urlpatterns as real

POOL = ThreadPoolExecutor(1)


def secret():
    try:
        return Card.objects.get(deck="d", number=1).title
    except NoTenant:
        return "no tenant"


def plain(request):
    return HttpResponse(secret())


def pooled(request):
    return HttpResponse(POOL.submit(secret).result())


async def asynchronous(request):
    return HttpResponse(await sync_to_async(secret)())


def streamed(request):
    return StreamingHttpResponse(secret() for _ in range(2))


async def streamed_asynchronously(request):
    async def chunks():
        for _ in range(2):
            yield await sync_to_async(secret)()

    return StreamingHttpResponse(chunks())


def broken(request):
    raise RuntimeError(secret())


views = [plain, pooled, asynchronous, streamed, streamed_asynchronously, broken]
urlpatterns = [
    *(path(f"{view.__name__}/", view) for view in views),
    path("api/plain", plain),
    *real,
]
