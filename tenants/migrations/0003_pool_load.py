from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tenants", "0002_one_job_queue")]

    operations = [migrations.AddField("pool", "load", models.FloatField(default=0))]
