from django.db import models


class DocumentShape(models.Model):
    """One release's shape of a document class that no snapshot holds."""

    app = models.CharField(max_length=100)
    # The class's stored name.
    name = models.CharField(max_length=420)
    # Of the shape without its history, so that a release finds its own row.
    digest = models.CharField(max_length=64)
    # Text, since PostgreSQL's JSON would not keep the order of the fields.
    shape = models.TextField()
    # False while the release has run without reading or writing this class.
    used = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "digest"], name="one_row_a_shape")]

    def __str__(self) -> str:
        return self.name
