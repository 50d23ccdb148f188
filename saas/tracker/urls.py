from django.urls import URLPattern, URLResolver, include, path

import saas.tracker.converters  # noqa: F401
from saas.tracker.api.root import api, docs
from saas.tracker.pages import issues, lists, projects, relations, threads

in_issue = [
    path("", issues.detail, name="issue"),
    path("edit/", issues.edit, name="issue-edit"),
    path("set/", issues.set_properties, name="issue-set"),
    path("tick/", issues.tick, name="issue-tick"),
    path("delete/", issues.delete, name="issue-delete"),
    path("restore/", issues.restore, name="issue-restore"),
    path("relate/", relations.relate, name="issue-relate"),
    path("following/", relations.following, name="issue-following"),
    path("history/<number:serial>/", issues.earlier, name="issue-earlier"),
    path("attach/", threads.attach, name="issue-attach"),
    path("comments/", threads.add_comment, name="comment-add"),
    path("comments/<number:serial>/", threads.edit_comment, name="comment-edit"),
    path("comments/<number:serial>/delete/", threads.delete_comment, name="comment-delete"),
]

in_project: list[URLPattern | URLResolver] = [
    path("", lists.issues, name="issues"),
    path("issues/<number:number>/", include(in_issue)),
    path("new/", issues.new, name="issue-new"),
    path("board/", lists.board, name="board"),
    path("bulk/", lists.bulk, name="issues-bulk"),
    path("deleted/", lists.deleted, name="issues-deleted"),
    path("preview/", threads.preview, name="preview"),
    path("files/", threads.paste, name="file-paste"),
    path("files/<id:attachment_id>/", threads.download, name="file"),
    path("files/<id:attachment_id>/delete/", threads.remove_file, name="file-delete"),
    path("settings/", projects.settings, name="project-settings"),
    path("delete/", projects.delete, name="project-delete"),
]

urlpatterns = [
    path("api/v1/", api.urls),
    path("projects/<key:key>/", include(in_project)),
    path("", projects.index, name="projects"),
    path("projects/new/", projects.new, name="project-new"),
    path("mine/", lists.mine, name="mine"),
    path("search/", lists.search, name="search"),
    path("people/", threads.people, name="people"),
    path("api-docs/", docs, name="api-docs"),
    path("", include("saas.tracker.imports.urls")),
]
