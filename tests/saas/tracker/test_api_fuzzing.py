"""Schemathesis, on the API's own description. No input may cause a server error."""

import os

import pytest
import schemathesis
from django.core.wsgi import get_wsgi_application
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 8))


@pytest.mark.django_db(transaction=True)
def test_no_generated_request_causes_a_server_error(make_workspace):
    workspace = make_workspace("acme", unlimited=True)
    api, root = workspace.api(), workspace.url("api/v1")
    schema = schemathesis.openapi.from_dict(api.get(f"{root}/openapi.json").json())
    schema.app = get_wsgi_application()
    headers = {"Authorization": api.defaults["HTTP_AUTHORIZATION"], "Host": "testserver"}
    statuses, failures = set(), {}

    def fuzz(operation, real):
        @settings(
            max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
        )
        @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode]))
        def send(case):
            # Made-up keys would stop nearly every request at a 404.
            for name in real.keys() & (case.path_parameters or {}).keys():
                case.path_parameters[name] = real[name]
            response = case.call(headers=headers)
            statuses.add(response.status_code)
            if response.status_code >= 500:
                failures[operation.label] = (case.query, case.headers, case.body)

        send()

    def create(path, **body):
        return api.post(f"{root}/{path}", body, content_type="application/json").json()

    for count, result in enumerate(schema.get_all_operations()):
        key = create("projects", key=f"FUZZ{count}", name="Fuzz")["key"]
        create(f"projects/{key}/issues", title="One")
        create(f"projects/{key}/issues/1/comments", body="Two")
        fuzz(result.ok(), {"key": key, "number": 1, "serial": 1})
    assert failures == {}
    assert {200, 201, 204, 422} <= statuses
