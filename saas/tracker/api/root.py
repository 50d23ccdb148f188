"""The API as a whole, and its description."""

from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from ninja import NinjaAPI
from ninja.errors import ValidationError
from ninja.openapi.schema import OpenAPISchema
from ninja.renderers import BaseRenderer
from pydantic_core import to_json

import saas.tracker.converters  # noqa: F401
from saas.tracker.api import issues, projects, relations, threads
from saas.tracker.api.replies import ErrorOut
from saas.tracker.imports.api import router as imports
from saas.tracker.inputs import explain
from tenants import Role, requires


class Renderer(BaseRenderer):
    """Writes times in full, where Django's encoder would cut them to milliseconds."""

    media_type = "application/json"

    def render(self, request: HttpRequest, data: Any, *, response_status: int) -> bytes:
        return to_json(data)


class Api(NinjaAPI):
    def get_content_type(self) -> str:
        return "application/json"

    def get_openapi_operation_id(self, operation: Any) -> str:
        return str(operation.view_func.__name__)

    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        """Add what the middleware does for every operation: it takes a token, and may refuse."""
        schema = super().get_openapi_schema(**options)
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["components"]["schemas"]["ErrorOut"] = ErrorOut.model_json_schema()
        schema["security"] = [{"token": []}]
        error = {"application/json": {"schema": {"$ref": "#/components/schemas/ErrorOut"}}}
        for path in schema["paths"].values():
            for operation in path.values():
                operation["responses"] |= {
                    "4XX": {"description": "Refused. `detail` says why.", "content": error},
                    503: {"description": "Try again after `Retry-After`.", "content": error},
                }
        return schema


api = Api(
    title="Freehold",
    version="1",
    description="Create a token in the workspace's settings, and send it as a bearer token.",
    renderer=Renderer(),
    docs_url=None,
    urls_namespace="api",
)
for router in (issues.router, projects.router, threads.router, relations.router, imports):
    api.add_router("", router)


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    return JsonResponse({"detail": explain(error.errors)}, status=422)


@requires(Role.VIEWER)
def docs(request: HttpRequest) -> HttpResponse:
    """Show the description to a signed-in member, who has no token in the browser."""
    settings = {"spec": api.get_openapi_schema(), "validatorUrl": None}
    return render(request, "tracker/api_docs.html", {"settings": settings})
