"""Follow docs/existing-app.md as written, with a user model of the project's own."""

import json
import re
from pathlib import Path

from tests.support.manual import blocks

MODELS, LINK, DOCUMENTS, LOAD, SCOPED = blocks("existing-app.md", "python")

SETTINGS = """
INSTALLED_APPS += ["notes"]
AUTH_USER_MODEL = "notes.Person"
NO_MAIL = "django.core.mail.backends.dummy.EmailBackend"
if "MAILERS" in globals():
    MAILERS = {"default": {"BACKEND": NO_MAIL}}
else:
    EMAIL_BACKEND = NO_MAIL
"""
PERSON = """
from uuid import uuid4
from django.contrib.auth.base_user import AbstractBaseUser

class Person(AbstractBaseUser):
    id = models.UUIDField(primary_key=True, default=uuid4)
    email = models.EmailField(unique=True)
    USERNAME_FIELD = "email"
"""
OLD_ROWS = """
from django.core.management import call_command
from notes.models import Note, Organisation, Person

call_command("makemigrations", verbosity=0)
call_command("migrate", verbosity=0)
owner, member = (Person.objects.create(email=f"{x}@example.com") for x in ("Owner", "Member"))
for slug, lengths in {"North_Team": [1, 20_000], "south": [3], "gone": [4]}.items():
    organisation = Organisation.objects.create(name=slug, slug=slug, owner=owner)
    organisation.users.set([owner, member])
    for length in lengths:
        organisation.note_set.create(text="x" * length)
"""
REPORT = """
import json
from tenants import Tenant, current_tenant, members

call_command("tenant", "delete", "gone", "--confirm", "gone", "--now")
found = {"old rows": Note.objects.count()}
for tenant in Tenant.objects.filter(state="active"):
    with enter(tenant):
        found[tenant.slug] = [
            current_tenant().organisation.name,
            {member.email: member.role.label for member in members()},
            [len(note.text) for note in documents.Note.objects.with_details()],
        ]
print(json.dumps(found))
"""


def test_organisations_are_linked_and_their_rows_loaded_once_however_often_that_is_run(project):
    project.append("shelf/settings.py", SETTINGS)
    project.append("notes/__init__.py", "")
    project.append("notes/models.py", re.sub(r" +tenant = .*\n", "", MODELS) + PERSON)
    project.run("python manage.py makemigrations notes")
    Path("notes/models.py").write_text(MODELS + PERSON)
    project.append("notes/documents.py", DOCUMENTS)
    project.append("steps.py", OLD_ROWS + 2 * (LINK + LOAD) + REPORT)
    printed = project.run("python manage.py shell --command 'import steps'")
    roles = {"owner@example.com": "Owner", "member@example.com": "Member"}
    assert json.loads(printed.splitlines()[-1]) == {
        "north-team": ["North_Team", roles, [1, 20_000]],
        "south": ["south", roles, [3]],
        "old rows": 3,
    }


DATA_MIGRATION = """
from django.db import migrations


def shout(apps, editor):
    apps.get_model("notes", "Label").objects.update(name="LOUD")


class Migration(migrations.Migration):
    dependencies = [("notes", "0001_initial")]
    operations = [migrations.RunPython(shout)]
"""
LABELS = """
from django.core.management import call_command
from notes.models import Label
from tenants import create_tenant, enter

call_command("migrate", "notes", "0001", verbosity=0)
for slug in ("north", "south"):
    with enter(create_tenant(slug, owner="you@example.com")):
        Label.objects.create(name=slug)
call_command("migrate", verbosity=0)
call_command("makemigrations", check=True, verbosity=0)
"""


def test_a_scoped_model_is_migrated_and_dumped_for_every_tenant(project):
    project.append("shelf/settings.py", 'INSTALLED_APPS.insert(0, "notes")\n')
    project.append("notes/__init__.py", "")
    project.append("notes/models.py", SCOPED)
    project.run("python manage.py makemigrations notes", "python manage.py migrate")
    project.append("notes/migrations/0002_shout.py", DATA_MIGRATION)
    project.append("steps.py", LABELS)
    project.run("python manage.py shell --command 'import steps'")
    dumped = json.loads(project.run("python manage.py dumpdata notes"))
    assert [row["fields"]["name"] for row in dumped] == ["LOUD", "LOUD"]
