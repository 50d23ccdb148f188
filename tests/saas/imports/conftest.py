import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from saas.tracker.documents import Comment, Issue, Project


class Importer:
    """One project of a workspace, imported into through the JSON API."""

    def __init__(self, workspace, worker, key="WEB"):
        self.workspace, self.worker, self.key = workspace, worker, key
        self.api = workspace.api()
        self.url = workspace.url(f"api/v1/projects/{key}/")
        with workspace.enter():
            Project(key=key, name=key.title()).save()

    def post(self, content, **fields):
        data = content.encode() if isinstance(content, str) else content
        file = SimpleUploadedFile("issues.csv", data)
        return self.api.post(self.url + "imports", {"file": file, **fields})

    def start(self, content, **fields):
        response = self.post(content, **fields)
        assert response.status_code == 202, response.content
        return response.json()["id"]

    def state(self, id):
        return self.api.get(f"{self.url}imports/{id}").json()

    def run(self, content, **fields):
        id = self.start(content, **fields)
        self.worker.run()
        return self.state(id)

    def undo(self, id):
        assert self.api.post(f"{self.url}imports/{id}/undo").status_code == 202
        self.worker.run()
        return self.state(id)

    def send(self, method, path, **body):
        response = getattr(self.api, method)(self.url + path, body, content_type="application/json")
        assert response.status_code < 300, response.content
        return response

    def get(self, path):
        return self.api.get(self.url + path).json()

    def export(self, query="status=all"):
        return self.api.get(f"{self.url}export?{query}").getvalue()

    def issues(self):
        return self._all(Issue)

    def comments(self):
        return self._all(Comment)

    def titles(self):
        return [issue.title for issue in self.issues()]

    def _all(self, document):
        with self.workspace.enter():
            return list(document.objects.filter(project=self.key).with_details())


@pytest.fixture
def project_in(worker):
    return lambda workspace, key="WEB": Importer(workspace, worker, key)


@pytest.fixture
def web(project_in, acme):
    return project_in(acme)
