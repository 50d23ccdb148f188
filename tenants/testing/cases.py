"""Django's TestCase, with each test inside a new workspace, and a count of store calls."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar
from unittest.mock import patch

from celery import Task
from django import test
from django.conf import settings
from django.core.signals import request_finished
from django.urls import set_urlconf

from storage_backends.calls import Call, listen
from storage_backends.contrib.fixtures import load_fixtures
from tenants.models import Role
from tenants.testing.settings import changed, isolated
from tenants.testing.worker import Worker
from tenants.testing.workspace import Workspace
from tenants.web.urlconf import urlconf_under, using


@contextmanager
def assert_num_store_calls(number: int, *, exact: bool = True) -> Iterator[list[Call]]:
    """Fail unless the block makes this many round trips to stores, or at most so many."""
    made: list[Call] = []
    # A cold client's own calls depend on which tests ran before.
    with listen(lambda call: None if call.operation == "metadata" else made.append(call)):
        yield made
    if len(made) > number or (exact and len(made) < number):
        kinds = Counter(call.operation for call in made)
        listed = ", ".join(f"{count} {kind}" for kind, count in kinds.items()) or "none"
        expected = f"{'' if exact else 'at most '}{number}"
        raise AssertionError(
            f"Expected {expected} store calls, but {len(made)} were made: {listed}."
        )


class TestCase(test.TestCase):
    """Runs each test in `self.workspace`, whose URLs reverse() gives, with `self.client` signed in.

    No store can roll a test back, so setUpTestData() runs again for each one.
    """

    role = Role.OWNER
    # Keys of the FREEHOLD setting, such as PROFILE.
    freehold: ClassVar[dict[str, Any]] = {}
    document_fixtures: Sequence[str] = ()

    @classmethod
    def setUpClass(cls) -> None:
        with patch.object(cls, "setUpTestData"):
            super().setUpClass()

    def run(self, result: Any = None) -> Any:
        # Not an override of setUp(), since Django's tests need not call their parent's.
        with patch.object(self, "setUp", partial(self._set_up, self.setUp)):
            return super().run(result)

    def make_workspace(self, slug: str, **options: Any) -> Workspace:
        return Workspace.create(slug, self.worker, **options)

    @cached_property
    def neighbour(self) -> Workspace:
        return self.make_workspace("acme-two")

    def assertNumStoreCalls(  # noqa: N802
        self, number: int, *, exact: bool = True
    ) -> AbstractContextManager[list[Call]]:
        return assert_num_store_calls(number, exact=exact)

    def _set_up(self, own: Callable[[], None]) -> None:
        directory = Path(self.enterContext(TemporaryDirectory(prefix="freehold-test-")))
        setting = changed(isolated(settings.FREEHOLD, directory), **self.freehold)
        self.enterContext(self.settings(FREEHOLD=setting))
        self.worker = worker = Worker()
        self.enterContext(patch.object(Task, "apply_async", lambda *a, **k: worker.hold(*a, **k)))
        self.workspace = self.make_workspace("acme")
        for client in (self.client, self.async_client):
            client.force_login(self.workspace.membership(self.role).user)
        self.enterContext(self.workspace.enter(self.role))
        self.enterContext(_reversing_under(self.workspace.url()))
        load_fixtures(*self.document_fixtures)
        self.setUpTestData()
        own()


@contextmanager
def _reversing_under(root: str) -> Iterator[None]:
    urlconf: Any = urlconf_under(root.removeprefix("/"))

    def restore(**kwargs: Any) -> None:
        """Django forgets the URLconf after each request."""
        set_urlconf(urlconf)

    request_finished.connect(restore)
    try:
        with using(urlconf):
            yield
    finally:
        request_finished.disconnect(restore)
