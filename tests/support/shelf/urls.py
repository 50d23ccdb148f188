"""The tutorial's workspace, and an API whose every request reads the store."""

from django.http import JsonResponse
from django.urls import path
from shelf.books import urlpatterns as pages
from shelf.documents import Book


def books(request, **filters):
    found = Book.objects.order_by("-added").filter(**filters)
    return JsonResponse({"titles": [book.title for book in found.page(50).items]})


urlpatterns = [path("api/v1/books", books), path("api/v1/books/<title>", books), *pages]
