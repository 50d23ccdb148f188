"""Long-running operations. Each ends after a few more calls of any kind, so tests need no clock."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass

from tests.standins import cosmos
from tests.standins.management.wire import Refusal, Reply, missing

CALLS_TO_FINISH = 2
CODES = {400: "BadRequest", 403: "Forbidden", 404: "NotFound", 409: "Conflict"}


@dataclass
class Operation:
    # The account that it locks.
    account: str
    effect: Callable[[], object]
    calls_left: int = CALLS_TO_FINISH
    error: dict | None = None
    result: object = None


class Operations:
    def __init__(self, url):
        self._url = url
        self._all = {}
        self.held = False

    def start(self, account, effect, *, header="Azure-AsyncOperation"):
        """Return the headers that say where to look. Storage gives only a Location."""
        self.check_unlocked(account)
        id = uuid.uuid4().hex
        self._all[id] = Operation(account, effect)
        return {header: f"{self._url}/operations/{header}/{id}"}

    def check_unlocked(self, account):
        if any(each.account == account for each in self._running()):
            raise Refusal(412, "PreconditionFailed", "Another operation holds the account's lock.")

    def tick(self):
        for operation in [] if self.held else self._running():
            operation.calls_left -= 1
            try:
                if not operation.calls_left:
                    operation.result = operation.effect()
            except cosmos.Refusal as refusal:
                operation.error = {"code": CODES[refusal.status], "message": str(refusal)}
            except Refusal as refusal:
                operation.error = refusal.error

    def status(self, header, id):
        if not (operation := self._all.get(id)):
            raise missing("The operation")
        if header == "Location":
            result = operation.result if isinstance(operation.result, dict) else b""
            return Reply(202 if operation.calls_left else 200, result)
        if operation.error:
            return Reply(200, {"status": "Failed", "error": operation.error})
        return Reply(200, {"status": "Dequeued" if operation.calls_left else "Succeeded"})

    def _running(self):
        return [each for each in self._all.values() if each.calls_left]
