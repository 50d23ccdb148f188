"""Gunicorn's settings for this project: `gunicorn --config python:saas.gunicorn`."""

from tenants.web.gunicorn import *  # noqa: F403

wsgi_app = "saas.wsgi"
