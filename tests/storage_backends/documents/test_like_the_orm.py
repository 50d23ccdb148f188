"""Django's ORM is the oracle: the same queries and writes on the same data give its answers."""

import random
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pytest
from django.apps.registry import Apps
from django.core.exceptions import MultipleObjectsReturned, ObjectDoesNotExist
from django.core.paginator import Paginator
from django.db import connection, models
from django.db.models import Avg, Count, F, Max, Min, Q, Sum
from django.db.models.functions import Coalesce, Concat, ExtractYear, Lower, TruncMonth
from django.utils import timezone

from storage_backends import Document, Index, MissingIndex, Total

START = datetime(2025, 12, 30, 22, tzinfo=UTC)
VALUES = {
    "id": list(range(1, 41)),
    "status": ["draft", "sent", "paid", "part"],
    "title": ["", "Ann", "ann", "Anna", "Bob", "a b", "50%", "b_b"],
    "total": [Decimal(each) for each in ("-10.5", "-0.25", "0", "0.25", "9.75", "10", "100.5")],
    "size": [None, -3, 0, 2, 10],
    "rate": [-1.5, 0.0, 0.125, 2.0, 1e6],
    "due": [None, date(2025, 12, 31), date(2026, 1, 1), date(2026, 1, 31), date(2026, 4, 5)],
    "seen": [START + timedelta(hours=hours) for hours in (0, 3, 27, 900)],
    "opens": [time(0), time(9, 30), time(23, 59, 59)],
}
FIELDS = list(VALUES)


class Entry(Document):
    id: int
    status: str = "draft"
    title: str = ""
    total: Decimal = Decimal(0)
    size: int | None = None
    rate: float = 0.0
    due: date | None = None
    seen: datetime = START
    opens: time = time(0)

    class Meta:
        name = "oracle_entry"
        key = ["id"]
        indexes = [
            Index("-id"),
            Index("status", "due"),
            Index("-total"),
            Index("title"),
            Index("-seen"),
            Index("size", "-rate"),
            Index("-status", "opens"),
        ]
        totals = [Total(by=["status", "due"], sum=["total", "size"])]


class Row(models.Model):  # noqa: DJ008
    id = models.IntegerField(primary_key=True)
    status = models.TextField(default="draft")
    title = models.TextField(default="")
    total = models.DecimalField(max_digits=12, decimal_places=2, default=0)
    size = models.IntegerField(null=True)
    rate = models.FloatField(default=0)
    due = models.DateField(null=True)
    seen = models.DateTimeField(default=START)
    opens = models.TimeField(default=time(0))

    class Meta:
        app_label = "oracle"
        apps = Apps()


def fields(chance, id):
    return {name: chance.choice(values) for name, values in VALUES.items()} | {"id": id}


@pytest.fixture
def table(db):
    with connection.cursor() as cursor:
        cursor.execute(connection.schema_editor().table_sql(Row)[0])
    with timezone.override("Asia/Tokyo"):
        yield


def fill(chance):
    rows = [fields(chance, id) for id in range(1, 31)]
    for model in (Row, Entry):
        model.objects.bulk_create([model(**each) for each in rows])


def plain(answer):
    """Make both sides' answers comparable. SQLite computes with floats."""
    if isinstance(answer, Row | Entry):
        return plain({name: getattr(answer, name) for name in FIELDS})
    if isinstance(answer, dict):
        return {name: plain(each) for name, each in answer.items()}
    if isinstance(answer, float | Decimal):
        return round(float(answer), 6)
    if hasattr(answer, "__iter__") and not isinstance(answer, str):
        return [plain(each) for each in answer]
    return answer


def answer(ask, objects):
    try:
        return plain(ask(objects))
    except ObjectDoesNotExist:
        return "missing"
    except MultipleObjectsReturned:
        return "several"
    except IndexError:
        return "past the end"


def assert_same(ask, *context):
    """Return whether an index served. If none does, scan() has to."""
    expected = answer(ask, Row.objects.all())
    try:
        found, served = answer(ask, Entry.objects.all()), True
    except MissingIndex:
        found, served = answer(ask, Entry.objects.scan()), False
    assert found == expected, context
    return served


def random_lookup(chance):
    name = chance.choice([*FIELDS, "status", "due"])
    known = [each for each in VALUES[name] if each is not None]
    value = chance.choice(known)
    choices = [
        *[(name, chance.choice(VALUES[name]))] * 3,
        *((f"{name}__{each}", value) for each in ("gt", "gte", "lt", "lte")),
        (f"{name}__in", chance.sample(known, chance.randint(0, 3))),
        (f"{name}__range", sorted(chance.sample(known, 2))),
        (f"{name}__isnull", chance.random() < 0.5),
    ]
    if name in ("status", "title"):
        # SQLite's LIKE ignores case, so only the lowercase field tests the lookups that do not.
        kinds = ["contains", "startswith", "startswith", "endswith"]
        kinds = kinds if name == "status" else [f"i{kind}" for kind in (*kinds, "exact")]
        choices += [(f"{name}__{kind}", value[: chance.randint(0, 4)]) for kind in kinds]
        choices.append((f"{name}__{chance.choice(['regex', 'iregex'])}", "^[ap].*[nt]"))
    if name in ("due", "seen"):
        compare = chance.choice(["", "__gt", "__gte", "__lt", "__lte"])
        choices += [(f"{name}__year{compare}", value.year)] * 2
        choices += [(f"{name}__{part}", 1) for part in ("month", "day", "quarter", "week")]
        choices.append((f"{name}__week_day__in", [1, 4, 5]))
    if name == "seen":
        choices += [(f"seen__date{compare}", value.date()), ("seen__hour__gt", 7)] * 2
    if name == "rate":
        choices.append(("rate__lt", F("id") - 9))
    return Q(chance.choice(choices))


def random_condition(chance, depth=2):
    if not depth or chance.random() < 0.6:
        return random_lookup(chance)
    a, b = random_condition(chance, depth - 1), random_condition(chance, depth - 1)
    return chance.choice([a & b, a & b, a | b, ~a, ~(a & b)])


def random_read(chance):
    order = chance.choice(
        [[], [], ["-id"], ["-total"], ["title"], ["-seen"], ["status", "due"], ["size", "-rate"]]
        + [[chance.choice(["", "-"]) + name for name in chance.sample(FIELDS, 2)]] * 2
    )
    order = order if "-id" in order else [*order, "id"]
    start, size, name = chance.randint(0, 9), chance.randint(0, 6), chance.choice(FIELDS)
    sums = {"n": Count("*"), "t": Sum("total"), "s": Avg("size"), "c": Count("size")}
    return order, chance.choice(
        [
            lambda q: q.order_by(*order),
            lambda q: q.order_by(*order)[start:],
            lambda q: q.order_by(*order)[start : start + size],
            lambda q: q.order_by(*order)[1:20][start : start + size].count(),
            lambda q: q.order_by(*order)[start],
            lambda q: q.order_by(*order).reverse()[:size],
            lambda q: (q.order_by(*order).first(), q.order_by(*order).last()),
            lambda q: q.latest(*order),
            lambda q: (q.count(), q.exists(), len(q), bool(q)),
            lambda q: q.get(),
            lambda q: q.order_by(*order).values(name, "pk"),
            lambda q: q.order_by(name).values_list(name, flat=True).distinct()[:size],
            lambda q: q.values(name).distinct().count(),
            lambda q: q.aggregate(**sums),
            lambda q: q.aggregate(Min(name), Max(name), Count(name, distinct=True)),
            lambda q: q.order_by(*order)[:size].aggregate(Sum("rate")),
            lambda q: q.values("status").annotate(**sums).order_by("-n", "status"),
            lambda q: q.values(name).annotate(n=Count("id")).filter(n__gt=1).order_by(name),
            lambda q: q.values(month=TruncMonth("due")).annotate(**sums).order_by("month"),
            lambda q: q.values(month=TruncMonth("seen")).annotate(Max("size")).order_by("month"),
        ]
    )


def random_write(chance):
    id = chance.choice(VALUES["id"])
    new = fields(chance, id)
    changes = {name: new[name] for name in chance.sample(FIELDS[1:], 2)}

    def edit(query):
        rows = list(query.order_by("id")[:3])
        for row in rows:
            row.title, row.rate = new["title"], F("rate") + 1
        return query.model.objects.bulk_update(rows, ["title", "rate"])

    return chance.choice(
        [
            lambda q: q.update(**changes),
            lambda q: q.update(size=F("size") * 3 / 2 - F("id") % 3, total=F("total") + 1),
            lambda q: q.filter(id__range=(id, id + 4)).delete()[0],
            lambda q: q.model.objects.get_or_create(id=id, defaults=changes),
            lambda q: q.model.objects.update_or_create(pk=id, defaults=changes),
            edit,
        ]
    )


def test_random_queries_and_writes_give_the_orms_answers(table, on_each_engine, engine):
    chance = random.Random(engine)
    fill(chance)
    steps, served = 700 if engine == "sqlite" else 70, 0
    for step in range(steps):
        conditions = [random_condition(chance) for _ in range(chance.choice([0, 1, 1, 1, 2]))]
        order, ask = ([], random_write(chance)) if step % 10 == 9 else random_read(chance)
        served += assert_same(lambda q, c=conditions, ask=ask: ask(q.filter(*c)), conditions, order)
    assert_same(lambda q: q.order_by("id"))
    assert steps / 3 < served < steps


EVERYDAY = [
    lambda q: q.all().order_by("pk"),
    lambda q: q.filter(status="sent").order_by("due", "id"),
    lambda q: q.exclude(status="paid").order_by("id"),
    lambda q: q.exclude(size=2).exclude(due=None).order_by("id"),
    lambda q: q.filter(Q(status="sent") | Q(status="paid")).count(),
    lambda q: q.filter(Q(total__gt=5) | ~Q(size__lt=1)).count(),
    lambda q: q.filter(Q(total__gt=5) ^ Q(status="sent")).count(),
    lambda q: (q.filter(status="sent") | q.filter(size=2)).order_by("id"),
    lambda q: (q.filter(status="sent") & q.filter(size=2)).order_by("id"),
    lambda q: q.order_by("-total", "id")[:5],
    lambda q: q.order_by("id")[3],
    lambda q: q.order_by("id")[2:11:3],
    lambda q: q.order_by("id").reverse()[:2],
    lambda q: q.order_by(Lower("title").desc(), "id"),
    lambda q: q.order_by(F("due").asc(nulls_last=True), "id"),
    lambda q: q.order_by(F("due").desc(nulls_first=True), "id"),
    lambda q: q.get(pk=3),
    lambda q: q.get(pk="3"),
    lambda q: q.get(id=99),
    lambda q: q.get(status="sent"),
    lambda q: q.filter(status="nothing").get(pk=3),
    lambda q: q.first(),
    lambda q: q.last(),
    lambda q: q.latest("seen", "id"),
    lambda q: q.earliest("total", "id"),
    lambda q: q.none().latest("id"),
    lambda q: q.count(),
    lambda q: len(q.filter(status="draft")),
    lambda q: q.filter(title="nobody").exists(),
    lambda q: q.none().count(),
    lambda q: q.contains(q.get(pk=2)),
    lambda q: q.values("id", "title").order_by("id"),
    lambda q: q.values().get(pk=1),
    lambda q: q.values_list("id", "total").order_by("id"),
    lambda q: q.values_list("id", "title", named=True).order_by("id")[0].title,
    lambda q: q.values_list("status", flat=True).distinct().order_by("status"),
    lambda q: q.in_bulk([1, 2, 99]),
    lambda q: q.filter(pk__in=q.filter(status="sent").values_list("pk", flat=True)).order_by("pk"),
    lambda q: q.filter(title__icontains="AN").count(),
    lambda q: q.filter(title__iexact="ANN").count(),
    lambda q: q.filter(status__startswith="pa").count(),
    lambda q: q.filter(total__range=(0, 10)).count(),
    lambda q: q.filter(total=Decimal("10.00")).count(),
    lambda q: q.filter(total__gte="9.75").count(),
    lambda q: q.filter(due__isnull=True).count(),
    lambda q: q.filter(due__year=2026, due__month=1).count(),
    lambda q: q.filter(seen__date=date(2025, 12, 31)).count(),
    lambda q: q.filter(opens__lt=time(12)).count(),
    lambda q: q.filter(size__gt=F("rate")).count(),
    lambda q: q.aggregate(Sum("total")),
    lambda q: q.aggregate(low=Min("total"), high=Max("total"), mean=Avg("rate")),
    lambda q: q.filter(status="nothing").aggregate(Sum("total"), zero=Sum("size", default=0)),
    lambda q: q.aggregate(paid=Count("id", filter=Q(status="paid")), all=Count("id")),
    lambda q: q.aggregate(worth=Sum(F("size") * F("id"))),
    lambda q: q.values("status").annotate(Count("id")).order_by("status"),
    lambda q: q.values_list("status").annotate(n=Count("id")).order_by("-n", "status")[:2],
    lambda q: (
        q.values("status").annotate(n=Count("id")).order_by("status").values_list("n", flat=True)
    ),
    lambda q: q.annotate(m=TruncMonth("due")).values("m").annotate(Sum("total")).order_by("m"),
    lambda q: q.values(year=ExtractYear("seen")).annotate(n=Count("*")).order_by("year"),
    lambda q: q.values("due__year").annotate(n=Count("*")).order_by("due__year"),
    lambda q: (
        [
            each.twice
            for each in q.annotate(twice=F("id") * 2).filter(twice__lt=9).order_by("-twice")
        ]
    ),
    lambda q: q.values_list(Coalesce("size", 0), Concat("title", "status", "title")).order_by("id"),
    lambda q: q.create(id=50, title="new"),
    lambda q: q.get_or_create(id=1, defaults={"title": "new"}),
    lambda q: q.update_or_create(
        id=50, defaults={"title": "a"}, create_defaults={"title": lambda: "b"}
    ),
    lambda q: (q.filter(status="sent").update(status="paid"), q.filter(status="paid").count()),
    lambda q: (q.update(total=F("total") * 2), q.order_by("id")),
    lambda q: (q.filter(total__lt=0).delete()[0], q.count()),
    lambda q: Paginator(q.order_by("id"), 7).page(2).object_list,
]


def test_everyday_expressions_give_the_orms_answers(table, on_sqlite):
    fill(random.Random(0))
    for ask in EVERYDAY:
        assert_same(ask, ask.__code__)
