from datetime import UTC, datetime, timedelta

import pytest

from saas.tracker.imports.reading import UnreadableFile, dates
from tests.saas.imports.reading import read


def created(*spellings, **mapping):
    rows = "".join(f'Issue {i},"{text}"\n' for i, text in enumerate(spellings))
    return read("Title,Created\n" + rows, **mapping)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("04/Feb/26 4:37 PM", "2026-02-04T16:37Z"),
        ("04/Feb/26 12:05 AM", "2026-02-04T00:05Z"),
        ("04/Feb/26 12:05 PM", "2026-02-04T12:05Z"),
        ("04/févr./26 11:59 PM", "2026-02-04T23:59Z"),
        ("04/ago/26", "2026-08-04T00:00Z"),
        ("3. März 2024", "2024-03-03T00:00Z"),
        ("2024年3月4日 15:04", "2024-03-04T15:04Z"),
        ("Jul 7, 2014", "2014-07-07T00:00Z"),
        (
            "Tue May 14 2024 00:53:33 GMT+0200 (Central European Summer Time)",
            "2024-05-13T22:53:33Z",
        ),
        ("2022-11-06 18:41:17 +0000 UTC", "2022-11-06T18:41:17Z"),
        ("2022/08/02 21:14", "2022-08-02T21:14Z"),
        ("2024-03-04T00:30:59.999999-05:00", "2024-03-04T05:30:59.999999Z"),
        ("12/13/2012 0:09", "2012-12-13T00:09Z"),
        ("2027-03-15 10:00:00+02", "2027-03-15T08:00Z"),
        ("15/03/2027 10h30", "2027-03-15T10:30Z"),
        ("15.03.2027 10.30", "2027-03-15T10:30Z"),
        ("15/三月/27 3:04 下午", "2027-03-15T15:04Z"),
        ("15Mar27", "2027-03-15T00:00Z"),
        ("4/17/16", "2016-04-17T00:00Z"),
        ("31.01.2024", "2024-01-31T00:00Z"),
        ("5/5/2024", "2024-05-05T00:00Z"),
    ],
)
def test_common_spellings_are_understood(text, expected):
    assert created(text).each("created") == [datetime.fromisoformat(expected)]


def test_one_telling_date_settles_the_order_for_the_whole_file():
    assert created("3/12/2017", "31/12/2017").rows[0].created.month == 12
    assert created("3/12/2017", "12/31/2017").rows[0].created.month == 3


def test_any_other_column_can_settle_the_order():
    assert read("Title,Start,Due\nOne,22/11/2017,1/12/2017\n").rows[0].due.month == 12


@pytest.mark.parametrize("text", ["3/12/2017", "03.12.17", "3 12 2017"])
def test_ambiguous_dates_wait_for_the_users_choice(text):
    with pytest.raises(UnreadableFile, match=f"“{text}” in row 2 could have the day or the month"):
        created(text)
    assert created(text, date_order="MDY").rows[0].created == datetime(2017, 3, 12, tzinfo=UTC)


def test_a_two_digit_year_that_may_come_first_waits_too():
    with pytest.raises(UnreadableFile, match="the day or the year first"):
        created("24/03/15", "24/04/02")
    assert created("24/03/15", "24/04/02", date_order="YMD").rows[1].created.day == 2
    assert created("15/03/24", "02/04/24").rows[1].created.day == 2


def test_dates_in_both_orders_are_never_swapped_to_fit():
    with pytest.raises(UnreadableFile, match=r"row 2 has the day first.*row 3 the month"):
        created("31/1/2024", "1/31/2024")
    reading = created("31/1/2024", "1/31/2024", date_order="DMY")
    assert reading.rows[1].created is None
    assert [problem.row for problem in reading.problems] == [3]


@pytest.mark.parametrize("text", ["tomorrow", "March 2024", "2024-13-01", "30/02/2024", "45366"])
def test_what_is_not_a_whole_date_is_reported_and_the_issue_kept(text):
    reading = created(text)
    assert reading.each("created") == [None]
    assert f"“{text}”" in reading.problems[0].message


@pytest.mark.parametrize(
    "text",
    [
        "Mar 15-17",
        "Mar 15 - 17",
        "March 15, 17",
        "15/16 March",
        "15-17 Mar 2027",
        "Mar 15-17, 2027",
        "15 to 17 March",
        "15 Mar - 17 Mar",
        "3/15-17",
        "2027-03-15 - 2027-03-17",
        "2027-03-15/17",
        "15 Mar 2027 10:00-11:00",
    ],
)
def test_a_range_is_never_taken_for_one_date(text):
    reading = created(text)
    assert (reading.each("created"), reading.each("fields")) == ([None], [{"Created": text}])
    assert f"“{text}”" in reading.problems[0].message


def test_a_date_without_a_time_is_known_as_a_day():
    reading = created("11 Nov 2022", "2022-11-11", "2022-11-11T00:00Z", "11 Nov 2022 3pm")
    assert reading.each("days_only") == [["created"], ["created"], [], []]
    assert {moment.day for moment in reading.each("created")} == {11}


def test_a_due_date_is_the_day_as_written_in_any_zone():
    assert str(read("Title,Due\nOne,2024-05-14T00:00:00+02:00\n").rows[0].due) == "2024-05-14"


def test_a_day_of_timestamps_takes_a_few_parses():
    moments = [datetime(2021, 6, 1, tzinfo=UTC) + timedelta(seconds=431 * i) for i in range(200)]
    dates._parse.cache_clear()
    reading = created(*(moment.strftime("%d/%b/%y %I:%M:%S %p") for moment in moments))
    assert reading.each("created") == moments
    assert dates._parse.cache_info().misses == 4
