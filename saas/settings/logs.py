"""Logs go to standard error: plain in the demo, and otherwise as JSON."""

from saas.settings.environment import DEMO, env

_PLAIN = "%(asctime)s %(levelname)s %(name)s [%(tenant_id)s %(request_id)s] %(message)s"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "filters": {
        "ids": {"()": "tenants.web.request_ids.AddIds"},
        # In a flood, a line for each refusal would be the costliest part. Metering counts them.
        "no_429": {
            "()": "django.utils.log.CallbackFilter",
            "callback": lambda record: getattr(record, "status_code", None) != 429,
        },
    },
    "formatters": {"line": {"format": _PLAIN} if DEMO else {"()": "tenants.web.logs.Formatter"}},
    "handlers": {
        "console": {"class": "logging.StreamHandler", "formatter": "line", "filters": ["ids"]}
    },
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        # Without Django's own handlers, which mail whole requests to ADMINS.
        "django": {"level": "WARNING"},
        "django.request": {"filters": ["no_429"]},
        "tenants.calls": {"level": env.str("LOG_LEVEL", default="WARNING" if DEMO else "INFO")},
    },
}
