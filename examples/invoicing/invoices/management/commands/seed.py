from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import BaseCommand
from django.utils.timezone import localdate
from invoices.actions import issue
from invoices.documents import Customer, Status

from tenants import create_tenant, enter

NAMES = ["Example Bakery", "Sample Freight", "Placeholder Press", "Demo Garden Supplies"]


class Command(BaseCommand):
    help = "Create a user and a workspace with sample invoices, unless there is a user already."

    def handle(self, **options: Any) -> None:
        if not User.objects.exists():
            owner = User.objects.create_user("demo", "demo@example.com", "demo")
            with enter(create_tenant("studio", name="Example Studio", owner=owner)):
                add_samples()
        self.stdout.write(f"Open {settings.FREEHOLD['SITE_URL']}/w/studio/ as demo, password demo.")


def add_samples() -> None:
    customers = [
        Customer.objects.create(name=name, email=f"{name.split()[1]}@example.com") for name in NAMES
    ]
    for n in range(16):
        issued = localdate() - timedelta(10 * (15 - n))
        lines: list[dict[str, Any]] = [
            {"description": "Design, by the hour", "quantity": 4 + n * 7 % 19, "price": "85.00"},
            {"description": "Hosting, one month", "price": "49.90"},
        ]
        paid = {"status": Status.PAID, "paid": issued + timedelta(12)} if n < 10 else {}
        due = issued + timedelta(30)
        issue(lines, key="", customer=customers[n % 4], issued=issued, due=due, **paid)
