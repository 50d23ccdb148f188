from datetime import datetime, timedelta

from django.contrib import admin
from django.db.models import CASCADE
from django.utils import timezone
from pydantic import Field

from storage_backends import AutoNumber, Document, Index, Ref


class Question(Document):
    id: AutoNumber
    question_text: str = Field("", max_length=200)
    pub_date: datetime = Field(title="date published")

    class Meta:
        indexes = [Index("-pub_date")]

    def __str__(self):
        return self.question_text

    @admin.display(boolean=True, ordering="pub_date", description="Published recently?")
    def was_published_recently(self):
        now = timezone.now()
        return now - timedelta(days=1) <= self.pub_date <= now


class Choice(Document):
    id: AutoNumber
    question: Ref[Question, CASCADE]
    choice_text: str = Field(max_length=200)
    votes: int = 0

    class Meta:
        pass

    def __str__(self):
        return self.choice_text
