from typing import Literal

from pydantic import NonNegativeFloat

from tenants.conf import Section


class Operations(Section):
    # Whether operators need two-factor login, in a project that offers it.
    console_second_factor: bool = True
    # Seconds between writes of usage to the catalog. With 0, only a call of flush() writes it.
    meter_interval: float = 5
    # An OTLP/HTTP collector, such as http://localhost:4318. OTEL_* variables tune the export.
    otlp_endpoint: str = ""
    # Whether the advisor may move tenants between pools, and open and remove pools.
    balance: Literal["off", "dry_run", "on"] = "off"
    # The most that the pools which it opens may cost in a month, at their full throughput.
    balance_monthly_cap: NonNegativeFloat = 0
    # Seconds for which it leaves a pool alone after a decision, and a tenant after a move.
    balance_cool_down: NonNegativeFloat = 6 * 3600
