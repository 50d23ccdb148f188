"""Quiet tenants and a noisy one, from calm through throttling and a move to recovery.

Only the load is staged. The budget, the advisor and the move are the running site's own.
"""

import secrets
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar

from saas.local.traffic import LONGEST, Client, Stream, local_port, mostly_read, percentile
from saas.tracker.projects import ISSUES
from tenants import Refused, Tenant, create_tenant, enter
from tenants.conf import Core
from tenants.models import Move
from tenants.operations import advisor
from tenants.operations.models import Finding
from tenants.tiers import get_tier
from tenants.tokens import create_token

T = TypeVar("T")

QUIET_RATE, TIMES_THE_BUDGET, SAMPLES = 2, 10, 20
# Seconds to wait for the advisor, and then for the move.
PATIENCE = 180


class Simulation:
    def __init__(self, say: Callable[[str], None], owner: Any, *, seconds: float) -> None:
        self._say, self._owner, self._seconds = say, owner, seconds
        self._site = Core.get().site_url
        self._quiet: list[Stream] = []
        self._noisy: list[Stream] = []
        self._stack = ExitStack()
        local_port(self._site)

    def run(self, *, quiet: int, manual: bool) -> None:
        """Raises Refused if a part of the story does not happen."""
        budget = get_tier(None).request_rate
        if budget is None:
            raise Refused("The first tier has no budget, so nothing would be throttled.")
        with self._stack:
            neighbours = [self._client(self._tenant(f"quiet-{n + 1}")) for n in range(quiet)]
            noisy = self._tenant(f"noisy-{secrets.token_hex(2)}")
            client = self._client(noisy)
            self._say(f"Watch it at {self._site}/console/")
            self._say(f"{'':<10}{'noisy: served':>14}{'429':>8}{'quiet: p50':>14}{'p99':>10}")

            self._quiet = [self._stream(each, QUIET_RATE) for each in neighbours]
            self._noisy = [self._stream(client, QUIET_RATE)]
            self._phase("Calm", lambda: time.sleep(self._seconds))
            self._noisy.append(self._stream(client, TIMES_THE_BUDGET * budget - QUIET_RATE))
            finding = self._phase("Throttled", lambda: self._await_finding(noisy))
            self._say(f"Flagged: {finding.evidence} {finding.advice}")
            move = self._phase("Moving", lambda: self._await_move(finding, manual))
            self._say(
                f"Moved: {move.copied:,} records to {move.to_tier.capitalize()}, live. The longest "
                f"write pause was {move.longest_pause_ms:.0f} ms."
            )
            self._phase("Recovered", lambda: time.sleep(self._seconds))
        self._check(noisy)
        self._say(f"The whole story is at {self._site}/console/tenants/tenant/{noisy.pk}/")

    def _tenant(self, name: str) -> Tenant:
        slug = f"sim-{name}"
        tenant = Tenant.objects.filter(slug=slug).first() or create_tenant(slug, owner=self._owner)
        if not tenant.memberships.filter(user=self._owner).exists():
            raise Refused(f"The workspace {slug} is someone else's, so it gets no load.")
        return tenant

    def _client(self, tenant: Tenant) -> Client:
        member = tenant.memberships.get(user=self._owner)
        client = Client(self._site, tenant.slug, create_token(member, "simulate", days=1))
        self._stack.callback(member.tokens.filter(name="simulate").delete)
        self._stack.callback(client.close)
        if not client.add_samples(SAMPLES):
            raise Refused(f"{tenant} does not answer at {self._site}. Is the demo running?")
        return client

    def _stream(self, client: Client, rate: float) -> Stream:
        stream = Stream(client, mostly_read, rate, LONGEST)
        self._stack.callback(stream.finish, early=True)
        return stream

    def _phase(self, name: str, wait: Callable[[], T]) -> T:
        start = time.monotonic()
        result = wait()
        noisy, quiet = (
            [reply for stream in streams for reply in list(stream.replies) if reply.sent >= start]
            for streams in (self._noisy, self._quiet)
        )
        rejected, seconds = sum(reply.status == 429 for reply in noisy), time.monotonic() - start
        self._say(
            f"{name:<10}{(len(noisy) - rejected) / seconds:>12.0f}/s{rejected / seconds:>6.0f}/s"
            f"{percentile(quiet, 0.5):>11.1f} ms{percentile(quiet, 0.99):>7.1f} ms"
        )
        return result

    def _await_finding(self, noisy: Tenant) -> Finding:
        time.sleep(self._seconds)
        findings = noisy.findings.filter(ended=None).exclude(tier="")
        return _await(findings.first, "The advisor recommended no move. Is the scheduler running?")

    def _await_move(self, finding: Finding, manual: bool) -> Move:
        if manual:
            self._say(f"Press “Move to {finding.tier.capitalize()}” in the console.")
        else:
            advisor.follow(finding)
        move = _await(finding.tenant.moves.exclude(ended=None).first, "No move ended in time.")
        if move.phase != Move.Phase.DONE:
            raise Refused(f"The move ended as {move.phase}. {move.problem}")
        return move

    def _check(self, noisy: Tenant) -> None:
        loud = [reply.status for stream in self._noisy for reply in stream.replies]
        quiet = [reply.status for stream in self._quiet for reply in stream.replies]
        failed = sum(status not in (200, 201) for status in quiet + loud) - loud.count(429)
        with enter(noisy):
            kept, written = ISSUES.count() - SAMPLES, loud.count(201)
        self._say(
            f"Of {len(quiet + loud):,} requests, {loud.count(429):,} were over budget and "
            f"{failed:,} failed. The noisy one has {kept:,} of the {written:,} issues it wrote."
        )
        if failed or kept != written:
            raise Refused("Requests failed or writes were lost. See the site's logs.")


def _await(find: Callable[[], T | None], otherwise: str) -> T:
    deadline = time.monotonic() + PATIENCE
    while (found := find()) is None:
        if time.monotonic() > deadline:
            raise Refused(otherwise)
        time.sleep(0.25)
    return found
