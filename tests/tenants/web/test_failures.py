import pytest

from storage_backends.errors import Duplicate, MissingReference, ProtectedError
from tenants.web.failures import failure_response


@pytest.mark.parametrize(
    "error",
    [Duplicate("The reason."), MissingReference("The reason."), ProtectedError("The reason.", [])],
)
def test_a_broken_declaration_is_a_conflict_that_gives_its_reason(rf, error):
    response = failure_response(rf.post("/api/books"), error)
    assert (response.status_code, response.content) == (409, b'{"detail": "The reason."}')
