from datetime import timedelta

from django.urls import reverse
from django.utils import timezone

from tenants.testing import TestCase

from .models import Question


def ask(text, days):
    return Question.objects.create(question_text=text, pub_date=timezone.now() + timedelta(days))


class PollTests(TestCase):
    def test_a_future_question_is_not_recent(self):
        assert not Question(pub_date=timezone.now() + timedelta(30)).was_published_recently()

    def test_the_index_has_past_questions_newest_first(self):
        self.assertContains(self.client.get(reverse("polls:index")), "No polls")
        old, new, _ = ask("Old?", -30), ask("New?", -5), ask("Future?", 5)
        response = self.client.get(reverse("polls:index"))
        self.assertQuerySetEqual(response.context["latest_question_list"], [new, old])

    def test_only_a_past_question_has_a_page(self):
        past, future = ask("Past?", -5), ask("Future?", 5)
        self.assertContains(self.client.get(reverse("polls:detail", args=(past.id,))), "Past?")
        assert self.client.get(reverse("polls:detail", args=(future.id,))).status_code == 404

    def test_a_vote_is_counted(self):
        question = ask("Tea?", -1)
        choice = question.choice_set.create(choice_text="Yes", votes=0)
        url = reverse("polls:vote", args=(question.id,))
        self.assertContains(self.client.post(url), "Pick an answer")
        self.assertContains(self.client.post(url, {"choice": choice.id}, follow=True), "1 vote<")

    def test_the_admin_adds_a_question_with_its_choices(self):
        url = reverse("workspace_admin:polls_question_add")
        self.assertContains(self.client.get(url), "Date published")
        data = {"question_text": "Tea?", "pub_date": "2020-01-01T09:00"}
        data |= {"inline0-TOTAL_FORMS": 2, "inline0-INITIAL_FORMS": 0, "inline0-1-votes": 0}
        data |= {"inline0-0-choice_text": "Yes", "inline0-0-votes": 0}
        self.assertContains(self.client.post(url, data, follow=True), "Published recently?")
        self.assertQuerySetEqual(Question.objects.get().choice_set.all(), ["Yes"], str)
