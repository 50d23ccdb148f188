from django.urls import path

import saas.tracker.converters  # noqa: F401
from saas.tracker.imports import views

urlpatterns = [
    path("projects/<key:key>/imports/", views.upload, name="import-upload"),
    path("projects/<key:key>/imports/<slug:id>/", views.detail, name="import"),
    path("projects/<key:key>/imports/<slug:id>/progress/", views.progress, name="import-progress"),
    path("projects/<key:key>/imports/<slug:id>/cancel/", views.cancel, name="import-cancel"),
    path("projects/<key:key>/imports/<slug:id>/discard/", views.discard, name="import-discard"),
    path("projects/<key:key>/imports/<slug:id>/undo/", views.undo, name="import-undo"),
    path("projects/<key:key>/imports/<slug:id>/problems/", views.problems, name="import-problems"),
    path("projects/<key:key>/export/", views.export, name="export"),
]
