import sys

from tenants.web.urlconf import urlconf_under


def test_views_are_imported_before_a_tenant_is_entered(settings, tmp_path, monkeypatch):
    """Or the first request would bind each view's queryset to its own tenant."""
    (tmp_path / "fresh_urls.py").write_text("urlpatterns = []")
    monkeypatch.syspath_prepend(tmp_path)
    settings.FREEHOLD = {**settings.FREEHOLD, "WORKSPACE_URLCONF": "fresh_urls"}
    urlconf_under("w/acme/")
    assert sys.modules.pop("fresh_urls").urlpatterns == []
