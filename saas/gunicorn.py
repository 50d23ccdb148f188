"""Gunicorn's settings for this project: `gunicorn --config python:saas.gunicorn`."""

import chardet

from tenants.web.gunicorn import *  # noqa: F403

wsgi_app = "saas.wsgi"

# Its models load on first use, and again in each thread that asks meanwhile. Now they are shared.
chardet.detect("Café".encode("cp1252"))
