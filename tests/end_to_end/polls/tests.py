from datetime import timedelta

from django.contrib import admin
from django.contrib.auth.models import User
from django.test import TestCase
from django.urls import reverse
from django.utils import timezone

from .models import Choice, Question


def ask(text, days):
    return Question.objects.create(question_text=text, pub_date=timezone.now() + timedelta(days))


class ModelTests(TestCase):
    def test_only_the_last_day_is_recent(self):
        for hours, expected in {1: False, -23: True, -25: False}.items():
            question = Question(pub_date=timezone.now() + timedelta(hours=hours))
            assert question.was_published_recently() is expected

    def test_the_shell_session(self):
        self.assertQuerySetEqual(Question.objects.all(), [])
        question = Question(question_text="What is new?", pub_date=timezone.now())
        question.save()
        question.question_text = "What is up?"
        question.save()
        assert question.id == 1
        self.assertQuerySetEqual(Question.objects.all(), ["What is up?"], transform=str)
        self.assertQuerySetEqual(Question.objects.filter(id=1), [question])
        found = Question.objects.filter(question_text__startswith="What")
        self.assertQuerySetEqual(found, [question])
        year = timezone.localdate().year
        assert Question.objects.get(pub_date__year=year) == Question.objects.get(pk=1)
        with self.assertRaisesMessage(Question.DoesNotExist, "Question"):
            Question.objects.get(id=2)

        for text in ("Little", "The sky", "Just coding"):
            choice = question.choice_set.create(choice_text=text, votes=0)
        assert choice.question == question
        assert question.choice_set.count() == 3
        assert len(Choice.objects.filter(question__pub_date__year=year)) == 3
        question.choice_set.filter(choice_text__startswith="Just").delete()
        assert [str(each) for each in question.choice_set.all()] == ["Little", "The sky"]
        question.delete()
        assert not Choice.objects.exists()


class ViewTests(TestCase):
    def test_an_empty_index_says_so(self):
        response = self.client.get(reverse("polls:index"))
        self.assertContains(response, "There are no polls.")
        self.assertQuerySetEqual(response.context["latest_question_list"], [])

    def test_the_index_has_the_five_latest_published_questions(self):
        questions = [ask(f"Day {days}", days) for days in range(-6, 0)]
        ask("Future", 30)
        response = self.client.get(reverse("polls:index"))
        self.assertQuerySetEqual(response.context["latest_question_list"], questions[:0:-1])
        self.assertContains(response, reverse("polls:detail", args=(questions[-1].id,)))

    def test_a_future_question_is_not_found(self):
        for days, status in {5: 404, -5: 200}.items():
            url = reverse("polls:detail", args=(ask("When?", days).id,))
            assert self.client.get(url).status_code == status

    def test_votes_count_only_for_the_questions_own_choices(self):
        question, other = ask("Tea?", -1), ask("Coffee?", -1)
        yes, foreign = (each.choice_set.create(choice_text="Yes") for each in (question, other))
        url = reverse("polls:vote", args=(question.id,))
        for form in ({}, {"choice": foreign.id}):
            self.assertContains(self.client.post(url, form), "Pick a choice.")
        for result in ("Yes: 1 vote<", "Yes: 2 votes<"):
            self.assertContains(self.client.post(url, {"choice": yes.id}, follow=True), result)
        assert self.client.post(reverse("polls:vote", args=(99,))).status_code == 404


class AdminTests(TestCase):
    def setUp(self):
        if "_auth_user_id" not in self.client.session:
            self.client.force_login(User.objects.create_superuser("admin"))
        self.url = reverse(f"{admin.site.name}:index") + "polls/question/"

    def test_a_question_is_added_with_its_choices(self):
        self.assertContains(self.client.get(self.url + "add/"), "Date information")
        form = {"question_text": "Tea?", "choice_set-0-choice_text": "Yes", "choice_set-0-votes": 0}
        form |= {"pub_date": "2024-01-02 03:04", "pub_date_0": "2024-01-02", "pub_date_1": "03:04"}
        form |= {"choice_set-TOTAL_FORMS": 1, "choice_set-INITIAL_FORMS": 0}
        self.assertRedirects(self.client.post(self.url + "add/", form), self.url)
        assert str(Question.objects.get().choice_set.get()) == "Yes"
        self.assertContains(self.client.get(self.url + "1/change/"), 'value="Yes"')

    def test_the_list_is_searched(self):
        ask("Tea?", 0), ask("Coffee?", 0)
        response = self.client.get(self.url, {"q": "tea"})
        for text in ("Tea?", "Published recently?", "Past 7 days"):
            self.assertContains(response, text)
        self.assertNotContains(response, "Coffee?")
