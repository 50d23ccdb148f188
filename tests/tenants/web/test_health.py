from django.db.migrations.recorder import MigrationRecorder


def test_a_process_is_ready_only_once_the_catalog_is_migrated(db, client, settings):
    settings.MIDDLEWARE = ["tenants.web.health.HealthMiddleware", *settings.MIDDLEWARE]
    by_address = {"headers": {"Host": "10.0.0.7"}}
    latest = MigrationRecorder.Migration.objects.filter(app="tenants").latest("pk")
    latest.delete()
    assert client.get("/livez", **by_address).status_code == 200
    assert client.get("/healthz", **by_address).status_code == 503
    latest.save()
    assert client.get("/healthz", **by_address).status_code == 200
