"""Whatever the docs name exists."""

import pkgutil
import re
from argparse import _SubParsersAction

from django.contrib.auth.models import Permission
from django.core.management import get_commands, load_command_class
from django.dispatch import Signal
from django.utils.text import slugify

from saas.local import CHECKOUT
from tenants import signals
from tenants.conf import Section

PAGES = [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")]
# The changelog also names what is gone.
MANUAL = [page for page in PAGES if page.name != "CHANGELOG.md"]


def test_every_link_between_pages_leads_somewhere():
    broken = []
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_every_path_is_a_file_or_a_template():
    folders = "tenants|storage_backends|saas|tests|scripts|deploy|benchmarks|docs"
    paths = mentions(rf"(?<![\w./-])(?:{folders})/[\w./-]*\w")
    roots = [CHECKOUT, *CHECKOUT.glob("tenants/**/templates")]
    assert [path for path in paths if not any((root / path).exists() for root in roots)] == []


def test_every_dotted_name_imports(db):
    names = mentions(r"(?<![\w./-])(?:tenants|storage_backends|saas|tests)(?:\.\w+)+")
    imports = mentions(r"from ((?:tenants|storage_backends)[\w.]*) import ([\w, ]*\w)")
    names |= {f"{module}.{name}" for module, listed in imports for name in listed.split(", ")}
    permissions = {f"tenants.{each.codename}" for each in Permission.objects.all()}
    a_logger_and_a_model_label = {"tenants.calls", "tenants.Tenant"}
    names -= permissions | a_logger_and_a_model_label
    assert [name for name in names if not resolves(name)] == []


def test_every_key_of_the_setting_is_read():
    sections = Section.__subclasses__()
    known = {field.alias for section in sections for field in section.model_fields.values()}
    keys = mentions(r'FREEHOLD\["(\w+)"\]') | mentions(r"\bFREEHOLD_(?!TEST_)([A-Z_]+)")
    for table in mentions(r"(?m)^\| (?:Key|Key of `FREEHOLD`|`FREEHOLD` key) \| Default(?:.+\n)+"):
        for row in table.splitlines()[2:]:
            keys |= set(re.findall(r"`(\w+)`", row.split("|")[1]))
    assert keys - known == set()


def test_every_command_takes_its_action_and_options():
    unknown = []
    # `demo` is no management command, and the options of `createsuperuser` follow the user model.
    start = r"(?:manage\.py |`freehold |(?m:^)freehold |`(?=tenant ))(?!demo|createsuperuser)"
    for name, rest in mentions(start + r"(\w+)([^`\n#]*)"):
        parser = load_command_class(get_commands()[name], name).create_parser("", name)
        words = re.findall(r"[\w-]+", rest)
        for action in parser._actions:
            if words and isinstance(action, _SubParsersAction):
                parser = action.choices[words[0]]
        options = parser._option_string_actions
        unknown += [(name, word) for word in words if word[:2] == "--" and word not in options]
    assert unknown == []


def test_every_signal_is_documented():
    sent = {name for name, value in vars(signals).items() if isinstance(value, Signal)}
    listed = re.findall(r"(?m)^\| `(\w+)`", (CHECKOUT / "docs/signals.md").read_text())
    assert set(listed) == sent


def anchors(page):
    return map(slugify, re.findall(r"^#+ (.*)", page.read_text(), flags=re.MULTILINE))


def mentions(pattern):
    found = {each for page in MANUAL for each in re.findall(pattern, page.read_text())}
    assert found
    return found


def resolves(name):
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return False
    return True
