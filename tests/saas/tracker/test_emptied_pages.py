"""Lists that change while someone pages through them."""

import re
from html import unescape


def test_a_last_page_that_has_emptied_leads_to_the_first(acme, api, monkeypatch):
    monkeypatch.setattr("saas.tracker.pages.lists.PAGE", 2)
    for _ in range(3):
        api.create()
    browser, web = acme.browser(), acme.url("projects/WEB/")
    last = unescape(re.search('href="([^"]+)">Next page', browser.get(web).text)[1])
    form = {"numbers": [1], "status": "done", "next": last}
    page = browser.post(f"{web}bulk/", form, follow=True).text
    assert "WEB-3" in page
    assert "1 issue updated" in page
