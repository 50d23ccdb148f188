"""The promise, checked against a model that knows nothing of placements or records.

The model maps each (deck, number) to a note's content. It changes at the instant that a store
applies a request's commit, whether or not the request ever hears of that.
"""

from dataclasses import dataclass, field

from tests.storage_backends.simulation.scheduler import Violation


@dataclass(eq=False)
class Request:
    # The model's version when the request began.
    start: int
    # What it read of the notes that it commits on, and what they are to become.
    saw: dict = field(default_factory=dict)
    wants: dict = field(default_factory=dict)
    applied: bool = False
    told_it_failed: bool = False
    lost_a_reply: bool = False
    # The catalog or the files were down for it, so it may fail.
    excused: bool = False


class History:
    def __init__(self):
        self.versions = [{}]

    @property
    def latest(self):
        return self.versions[-1]

    def begin(self):
        return Request(len(self.versions) - 1)

    def apply(self, request):
        if not request.wants:
            return
        require(not request.applied, "A commit was applied twice.")
        require(not request.told_it_failed, "A commit was applied after it was reported as failed.")
        for name, seen in request.saw.items():
            require(self.latest.get(name) == seen, f"A commit overwrote {name} without seeing it.")
        request.applied = True
        changed = self.latest | request.wants
        self.versions.append({name: content for name, content in changed.items() if content})

    def check_read(self, request, answer, question):
        """`question(model)` must have had this answer at some moment during the request."""
        answers = [question(model) for model in self.versions[request.start :]]
        require(answer in answers, f"A read gave {answer}, and not one of {answers}.")

    def check_success(self, request):
        require(request.applied, "A commit was acknowledged and never applied.")

    def check_failure(self, request):
        require(not request.applied, "A commit was applied, and reported as failed.")
        request.told_it_failed = True

    def was_contended(self, request, names):
        """Say whether anyone else changed one of these notes during the request."""
        return any(
            model.get(name) not in (request.saw.get(name), request.wants.get(name, ...))
            or (model.get(name) != request.saw.get(name) and not request.applied)
            for model in self.versions[request.start :]
            for name in names
        )


def require(condition, broken):
    if not condition:
        raise Violation(broken)
