from django.db import migrations, models


class Migration(migrations.Migration):
    """Shut out release 0.1.0, which would write documents without their claims and totals."""

    dependencies = [("tenants", "0004_quotas")]

    operations = [
        migrations.AlterField(
            "route", "indexes", models.TextField(blank=True, db_column="declarations", default="")
        )
    ]
