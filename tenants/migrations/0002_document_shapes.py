from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="DocumentShape",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("app", models.CharField(max_length=100)),
                ("name", models.CharField(max_length=420)),
                ("digest", models.CharField(max_length=64)),
                ("shape", models.TextField()),
                ("used", models.BooleanField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("name", "digest"), name="one_row_a_shape")
                ],
            },
        ),
    ]
