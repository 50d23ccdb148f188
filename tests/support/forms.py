"""Fill in a page's forms and send them, as a browser without JavaScript does."""

from copy import deepcopy
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urlencode, urljoin

from django.test import Client


@dataclass
class Form:
    action: str
    fields: dict = field(default_factory=dict)

    def send(self, client, **changes):
        """A change to None unticks a box."""
        data = {name: value for name, value in (self.fields | changes).items() if value is not None}
        return client.post(self.action, urlencode(data), "application/x-www-form-urlencoded")


class Page(HTMLParser):
    """A page's links, and its POST forms with the values that they would send untouched."""

    def __init__(self, client, url):
        super().__init__()
        self.url, self.forms, self.links = url, [], []
        self._form = self._select = None
        self.response = client.get(url)
        if "html" in self.response.get("Content-Type", "") and not self.response.streaming:
            self.feed(self.response.text)
        elif self.response.streaming:
            b"".join(self.response.streaming_content)

    def form(self, ending=None):
        return next(form for form in self.forms if form.action.endswith(ending or self.url))

    def handle_starttag(self, tag, attributes):
        its = dict(attributes)
        name = None if "disabled" in its else its.get("name")
        if tag == "a" and its.get("href"):
            self.links.append(urljoin(self.url, its["href"]))
        elif tag == "form" and its.get("method") == "post":
            self._form = Form(urljoin(self.url, its.get("action", "")))
            self.forms.append(self._form)
        elif self._form:
            self._note_control(tag, name, its, self._form.fields)

    def _note_control(self, tag, name, its, fields):
        if "formaction" in its:
            self.forms.append(Form(urljoin(self.url, its["formaction"]), fields))
        elif tag == "select":
            self._select = name
        elif tag == "option" and self._select:
            if "selected" in its or self._select not in fields:
                fields[self._select] = its.get("value", "")
        elif name and its.get("type") in ("checkbox", "radio"):
            if "checked" in its:
                fields[name] = its.get("value", "on")
        elif name and its.get("type") != "file":
            fields.setdefault(name, its.get("value") or "")

    def handle_endtag(self, tag):
        if tag == "form":
            self._form = None


def twin_of(client):
    """Return the same browser as it is now, before it has seen any further response."""
    twin = Client(enforce_csrf_checks=True)
    twin.cookies = deepcopy(client.cookies)
    return twin
