from datetime import datetime, timedelta

from django.contrib import admin
from django.db import models
from django.utils import timezone
from pydantic import Field

from storage_backends import AutoNumber, Document, Index, Manager, Ref


class Scanning(Manager):
    """No index can serve a filter on only the question's fields."""

    def get_queryset(self):
        return super().get_queryset().scan()


class Question(Document):
    id: AutoNumber = 0
    question_text: str = Field("", max_length=200)
    pub_date: datetime = Field(title="date published")

    class Meta:
        indexes = [Index("-pub_date"), Index("question_text")]

    def __str__(self):
        return self.question_text

    @admin.display(boolean=True, ordering="pub_date", description="Published recently?")
    def was_published_recently(self):
        return timedelta(0) <= timezone.now() - self.pub_date <= timedelta(days=1)


class Choice(Document):
    id: AutoNumber = 0
    question: Ref[Question, models.CASCADE]
    choice_text: str = Field(max_length=200)
    votes: int = 0

    objects = Scanning()

    def __str__(self):
        return self.choice_text
