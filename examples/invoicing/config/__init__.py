import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
app = Celery("invoicing", config_source="django.conf:settings", namespace="CELERY")
app.set_default()
