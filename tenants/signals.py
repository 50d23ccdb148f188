"""The signals that the core sends. They are its only way to reach the optional apps.

The sender is always None. A receiver's error reaches the caller.
"""

from django.dispatch import Signal

# `tenant`, `action` such as "workspace.suspended", `summary`, and `by`, a user or None. It is sent
# inside the change's transaction, where there is one.
tenant_changed = Signal()
# `tenant`, `subject` and `text` for its owners, and the `topic` of a page to link to, or "".
# With `everyone`, the news concerns the other members too.
owners_notified = Signal()
# `membership`, whose email nobody has proved. A receiver may return a link that proves it.
proof_needed = Signal()
# `tenant`, for `manage.py tenant show`. A receiver returns a dict of further facts.
tenant_described = Signal()
# The active tenant is about to make one of its quotas nearly full, or full.
quota_filling = Signal()
# A usage scan of the active tenant starts, or has ended with `scan`, a UsageScan.
usage_scan_started = Signal()
usage_scan_ended = Signal()
# `tiers` and `request_units`, before a conformance run. A receiver returns an hour's cost.
cost_asked = Signal()
# `placement` and `timeout`, in a conformance run. A receiver returns a list of further checks,
# each a subject, a function that raises Refused, and whether its failure is a fault.
placement_examined = Signal()

# `tenant_id`, `name` and `stack`, an ExitStack that closes when the job or request ends. `request`
# is None for a job.
work_started = Signal()
# `payer`, `request`, `status` and `seconds`, for each request of a member.
request_answered = Signal()
# `payer` and `call`, for each round trip to a store. It may come from any thread.
store_called = Signal()
