from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tenants_workspaces", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("browser", models.CharField(db_index=True, max_length=64)),
                ("response", models.TextField(blank=True)),
                ("redirects", models.BooleanField(default=False)),
                ("expires", models.DateTimeField(db_index=True)),
            ],
        ),
    ]
