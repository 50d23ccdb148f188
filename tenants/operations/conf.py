from tenants.conf import Section


class Operations(Section):
    # Whether operators need two-factor login, in a project that offers it.
    console_second_factor: bool = True
    # Seconds between writes of usage to the catalog. With 0, only a call of flush() writes it.
    meter_interval: float = 5
    # An OTLP/HTTP collector, such as http://localhost:4318. OTEL_* variables tune the export.
    otlp_endpoint: str = ""
