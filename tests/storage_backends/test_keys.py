import re
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storage_backends import InvalidQuery, keys
from storage_backends.slots import slot_of

KINDS = [
    st.text(),
    st.text(alphabet=" !$-09:AZ_az{~é\0"),
    st.integers(-(10**25), 10**25),
    st.dates(),
    st.datetimes(timezones=st.just(UTC)),
    st.booleans(),
    st.uuids(),
]
pairs = st.one_of(st.tuples(kind, kind) for kind in KINDS)


@given(pairs, st.text(), st.text(), st.booleans())
def test_keys_sort_as_their_values_do_whatever_follows(pair, tail, other_tail, descending):
    a, b = pair
    first = keys.part(a, descending) + keys.part(tail)
    second = keys.part(b, descending) + keys.part(other_tail)
    if a != b:
        assert (first < second) == ((a < b) != descending)
        assert not keys.part(a, descending) <= second < keys.after(keys.part(a, descending))
    assert first < keys.after(keys.part(a, descending)) < keys.LAST
    assert re.fullmatch(r"[-!0-9=A-Z_a-z~]+", first)


@given(st.one_of(KINDS))
def test_none_sorts_first(value):
    assert keys.part(None) < keys.part(value)
    assert keys.part(None, descending=True) > keys.part(value, descending=True)


def test_the_encoding_is_pinned():
    moment = datetime(2026, 2, 3, 5, 5, 6, 7, tzinfo=timezone(timedelta(hours=1)))
    values = ["WEB", "", "a b:_é", 42, -42, 0, True, None, date(999, 1, 2), moment]
    assert keys.join(values) == (
        "WEB!-!a-20b=3a_5f~006h!b42!Y57!a0!a1!!09990102!20260203040506000007!"
    )
    assert keys.part(42, descending=True) == "Muw~!"


def test_slots_are_pinned():
    assert [slot_of(keys.part(group)) for group in (None, "WEB", "API", 7, "é")] == [
        11,
        12,
        11,
        0,
        11,
    ]


@pytest.mark.parametrize("value", [float("nan"), datetime(2026, 1, 1), 10**26, ["a"]])  # noqa: DTZ001
def test_a_value_with_no_order_is_refused(value):
    with pytest.raises(InvalidQuery):
        keys.part(value)


@pytest.mark.parametrize("descending", [False, True])
def test_numbers_of_any_type_sort_together(descending):
    numbers = [-100, Decimal("-9.99"), -9.5, -9, -1e-30, 0, 5e-324, 0.1, Decimal("7.05"), 7.5, 1e20]
    assert sorted(numbers, key=lambda n: keys.part(n, descending), reverse=descending) == numbers


def test_the_keys_of_fractions_and_times_are_pinned():
    values = [Decimal("7.00"), Decimal("7.50"), -7.25, time(9, 30), timedelta(seconds=1)]
    assert keys.join(values) == "a7!a75!Z175!093000000000!g1000000!"
