from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="user",
            name="first_workspace",
            field=models.CharField(blank=True, db_default="", default="", max_length=100),
        ),
    ]
