from functools import partial

from django.db.models import Sum

from benchmarks.inside.moves import embedded_placement
from benchmarks.report import timed
from storage_backends import Document, Total, bulk_save, calls
from tests.support.stores import MemoryRoutes


class Payment(Document):
    book: str
    number: int
    amount: int

    class Meta:
        group = "book"
        key = ["number"]
        totals = [Total(sum=["amount"])]


def measure(count):
    """Return each question's store calls and seconds, and the seconds to read every document."""
    with MemoryRoutes(embedded_placement(shared=False)).request():
        bulk_save(Payment(book="A", number=number, amount=2) for number in range(count))
        payments = partial(Payment.objects.filter, book="A")
        return {
            "`count()`": _cost(payments, lambda found: found.count(), count),
            "A sum": _cost(
                payments, lambda found: found.aggregate(all=Sum("amount"))["all"], 2 * count
            ),
        }


def _cost(payments, ask, expected):
    made = []
    with calls.listen(made.append):
        assert ask(payments()) == expected
    # No total serves this filter.
    scanned = timed(lambda: ask(payments(amount__gt=0).scan()))
    return len(made), timed(lambda: ask(payments()), 100), scanned
