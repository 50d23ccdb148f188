"""Dates in any spelling, with the order of day and month settled for the whole file."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from dateparser.date import DateDataParser

DateOrder = Literal["DMY", "MDY", "YMD"]

LANGUAGES = ["en", "fr", "de", "es", "pt", "it", "nl", "pl", "sv", "ru", "ja", "zh", "ko"]
LONGEST = 100

_NUMERIC = re.compile(r"(?<![\d:])(\d{4}|\d\d?)([./-]|(?<=^\d) |(?<=^\d\d) ) ?(\d\d?)\2 ?\d")
_CLOCK = re.compile(r"(?<![\d:+-])([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?![\d:])")
_TIME = re.compile(
    r"(?:\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?|(?<!\d)\d\d? ?[ap]\.?m\b|(?<=\dT)\d{4,6}"
    r"|(?<=\d )\d\d?(?:h\d\d|\.\d\d(?:\.\d\d)?$)"
    r"|\d\d?[時时시点][\d 分분秒초]*)(?:[a-z. ]{0,8}[+-]\d\d?:?(?:\d\d)?(?!\d))?(?:.*\))?",
    re.IGNORECASE,
)
_TIME_RANGE = re.compile(r" \d\d?:\d\d(-| - )\d\d?:\d\d$")
_MONTH = r"[^\W\d]{2,}\.?"
# With a named month, two digits are a year only here: 15/Mar/17, Mar-15-17, 15 March 17.
_SHORT_YEAR = re.compile(
    rf"\d([ /-]?){_MONTH}\1'?\d\d\b|\d\. ?{_MONTH} ?\d\d\b|{_MONTH}([/-])\d\d?\2\d\d\b"
)
_ISO = re.compile(r"(?:19[1-9]|20\d)\d-\d\d-\d\d(?:[T ]\d\d:.*)?")


def read_date(text: str, order: DateOrder | None) -> datetime | None:
    """Return the moment that the text names, in its own zone or else UTC. None if it names none."""
    if len(text) > LONGEST or not _is_one_day(text):
        return None
    if _ISO.fullmatch(text):
        with suppress(ValueError):
            exact = datetime.fromisoformat(text)
            return exact if exact.tzinfo else exact.replace(tzinfo=UTC)
    if numeric := _NUMERIC.search(text):
        order = "YMD" if len(numeric[1]) == 4 else order
        # dateparser would swap an impossible month with the day, and say nothing.
        if int(numeric[1] if order == "MDY" else numeric[3]) > 12:
            return None
    elif order != "YMD":
        order = "DMY"  # The month has a name, so only "04/Feb/26" is in doubt.

    # A parse takes a millisecond, and nearly every timestamp is unique. Setting the clock back to
    # 1:00 or 12:00, which keeps AM and PM meaning the same, leaves two texts a day to parse.
    elapsed = timedelta()
    if clock := _CLOCK.search(text):
        hour = int(clock[1])
        start = 1 if hour < 12 else 12
        elapsed = timedelta(hours=hour - start, minutes=int(clock[2]), seconds=float(clock[3] or 0))
        text = f"{text[: clock.start()]}{start:02}:00:00{text[clock.end() :]}"
    moment = _parse(text, order or "DMY")
    return moment and moment + elapsed


def has_time(text: str) -> bool:
    return bool(_TIME.search(text))


def from_serial(text: str, epoch: datetime) -> str:
    """Spell out a workbook's count of days. Other text is returned as it is."""
    if not re.fullmatch(r"[2-7]\d{4}(\.\d+)?", text):
        return text
    moment = epoch + timedelta(seconds=round(float(text) * 86_400))
    return moment.isoformat(" ") if "." in text else moment.date().isoformat()


def orders_fitting(text: str) -> set[DateOrder]:
    """Return the orders in which a date can be read, or none if the order makes no difference."""
    numeric = _NUMERIC.search(text[:LONGEST])
    if not numeric or len(numeric[1]) == 4 or int(numeric[1]) == int(numeric[3]):
        return set()
    months: dict[DateOrder, str] = {"DMY": numeric[3], "MDY": numeric[1]}
    return {order for order, month in months.items() if int(month) <= 12}


def _is_one_day(text: str) -> bool:
    """Refuse ranges and lists, in which dateparser would take a second day for a year or hour."""
    day = _TIME.sub(" ", text, count=1)
    numbers = re.findall(r"\d+", day)
    if _TIME_RANGE.search(text):
        return False
    if _NUMERIC.search(day) or re.search(r"\d ?[月월]", day):
        return len(numbers) == 3
    return len(numbers) == 2 and (4 in map(len, numbers) or bool(_SHORT_YEAR.search(day)))


@lru_cache(maxsize=50_000)
def _parse(text: str, order: DateOrder) -> datetime | None:
    moment = _parser(order).get_date_data(text).date_obj
    # Years outside this range are placeholders or slips, and overflow when the zone changes.
    if moment is None or not 1900 < moment.year < 9999:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


@cache
def _parser(order: DateOrder) -> "DateDataParser":
    from dateparser.date import DateDataParser

    # Strict and absolute: "March" or "tomorrow" would take their meaning from the day of import.
    return DateDataParser(
        languages=LANGUAGES,
        use_given_order=True,
        settings={"DATE_ORDER": order, "STRICT_PARSING": True, "PARSERS": ["absolute-time"]},
    )
