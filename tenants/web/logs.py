"""Production's log lines: JSON with ids, and with nothing that a user wrote or was sent."""

import json
import logging
import traceback
from copy import copy
from datetime import UTC, datetime
from typing import Any


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "timestamp": datetime.fromtimestamp(record.created, UTC).isoformat(),
            "levelname": record.levelname,
            "name": record.name,
            "message": _message(copy(record)),
            "tenant_id": getattr(record, "tenant_id", None),
            "request_id": getattr(record, "request_id", None),
            "exc_info": record.exc_info and self.formatException(record.exc_info),
        }
        return json.dumps({name: value for name, value in line.items() if value}, default=str)

    def formatException(self, ei: Any) -> str:  # noqa: N802
        """Give types and places. An exception's message often quotes the value that caused it."""
        lines: list[str] = []
        seen, error = set(), ei[1]
        while error is not None and id(error) not in seen:
            seen.add(id(error))
            lines += [f"{type(error).__name__}\n", *traceback.format_tb(error.__traceback__)]
            error = error.__cause__ or error.__context__
        return "".join(lines)


def _message(record: Any) -> str:
    request: Any = getattr(record, "request", None)
    if hasattr(request, "resolver_match") and hasattr(record, "status_code"):
        # Name the route, since a path can hold an invitation's or a password reset's key.
        route = f"/{request.resolver_match.route}" if request.resolver_match else "(not routed)"
        return f"{record.status_code} {request.method} {route}"
    if record.name.startswith("celery.") and isinstance(record.args, dict):
        # Celery puts a task's exception and result in its message.
        record.args = record.args | {"exc": "", "return_value": ""}
    # A dict that is logged in place of a message could be a form's data.
    return "" if isinstance(record.msg, dict) else str(record.getMessage())
