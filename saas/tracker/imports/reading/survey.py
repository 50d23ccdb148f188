"""One quick pass over a whole file, to settle what no single row can."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from saas.tracker.imports.reading import limits
from saas.tracker.imports.reading.cells import plain_key, split_comments
from saas.tracker.imports.reading.dates import DateOrder, orders_fitting
from saas.tracker.imports.reading.decoding import ENCODINGS
from saas.tracker.imports.reading.mapping import DATE_FIELDS, FIELDS
from saas.tracker.imports.reading.problems import UnreadableFile, quoted
from saas.tracker.imports.reading.sheet import Sheet
from saas.tracker.imports.reading.vocabulary import fields_named, fold

ACCOUNTS = 10_000
NAME_LENGTH = 200
EITHER_ORDER = frozenset[DateOrder]({"DMY", "MDY"})

_SHORT_DATE = re.compile(r"(\d\d)[./-]\d\d?[./-](\d\d?)\b")
_PLAINLY_A_DATE = re.compile(r"\d\d?[./-]\d\d?[./-]\d{4}[\d :]*|\d\d?/\d\d?/\d\d")


@dataclass
class Survey:
    rows: int = 0
    # For each field that the user can map value by value, how many rows hold each value.
    statuses: Counter[str] = field(default_factory=Counter)
    priorities: Counter[str] = field(default_factory=Counter)
    people: Counter[str] = field(default_factory=Counter)
    # Status to the category that the file gives it.
    categories: dict[str, str] = field(default_factory=dict)
    # Jira signs comments with an account id, which other columns pair with a name.
    accounts: dict[str, str] = field(default_factory=dict)
    # How many rows have each key, and whether the keys do no more than number the rows.
    keys: Counter[str] = field(default_factory=Counter)
    numbered: bool = False
    # A row's key by its second id or its title, which is how Jira and Asana name a parent.
    # It is "" if several rows share the name.
    keys_by_name: dict[str, str] = field(default_factory=dict)
    # For each set of orders that some date allows, the first such date and its row.
    dates: dict[frozenset[DateOrder], str] = field(default_factory=dict)
    # The numbers at either end of dates such as 24/12/31, which could be the day or the year.
    short_dates: set[tuple[str, str]] = field(default_factory=set)
    date_order: DateOrder | None = None
    # What the user has to decide before the file can be imported.
    question: str = ""
    # What the user should know about the file as a whole.
    notices: list[str] = field(default_factory=list)


def survey(sheet: Sheet) -> Survey:
    """Raises UnreadableFile if the file is broken, has no rows or has too many."""
    found = Survey(notices=_notices(sheet))
    id_columns = _id_columns(sheet)
    for number, cells in sheet.records():
        found.rows += 1
        if found.rows > limits.ROWS:
            raise UnreadableFile(
                f"The file has more than {limits.ROWS:,} rows, which is the limit. Split it."
            )
        for column in id_columns:
            if column < len(cells) and cells[column] and len(found.accounts) < ACCOUNTS:
                found.accounts[cells[column][:NAME_LENGTH]] = cells[column - 1][:NAME_LENGTH]
        _note_key(found, sheet, cells)
        _note_values(found, sheet, number, cells)
    if not found.rows:
        raise UnreadableFile(
            "The file has a first row, which should name the columns, and no issues below it."
        )
    # A sheet's 1, 2, 3 change when a row is inserted, and every other sheet has them too.
    found.numbered = not sheet.tool.name and any(key.lstrip("#0") == "1" for key in found.keys)
    if list(found.dates) == [EITHER_ORDER]:
        _note_other_dates(found, sheet)
    found.date_order, date_question = _settle_dates(sheet, found)
    found.question = date_question if sheet.columns["title"] else _title_question(sheet)
    return found


def _note_key(found: Survey, sheet: Sheet, cells: list[str]) -> None:
    if not (key := plain_key(sheet.value(cells, "key"))[:NAME_LENGTH]):
        return
    found.keys[key] += 1
    if sheet.columns["parent"]:
        for name in {plain_key(sheet.value(cells, "id")), sheet.value(cells, "title")} - {""}:
            name = name[:NAME_LENGTH]
            found.keys_by_name[name] = "" if name in found.keys_by_name else key


def _note_values(found: Survey, sheet: Sheet, number: int, cells: list[str]) -> None:
    status = sheet.value(cells, "status")
    if _count(found.statuses, status) and status not in found.categories:
        found.categories[status] = sheet.value(cells, "status_category")
    _count(found.priorities, sheet.value(cells, "priority"))
    for role in ("assignee", "reporter"):
        for name in sheet.people(sheet.value(cells, role))[:1]:
            _count(found.people, name)
    dates = [sheet.value(cells, name) for name in DATE_FIELDS]
    for cell in sheet.values(cells, "comments"):
        for comment in split_comments(cell):
            _count(found.people, found.accounts.get(comment["author"], comment["author"]))
            dates.append(comment["created"])
    _note_dates(found, number, dates)


def _note_other_dates(found: Survey, sheet: Sheet) -> None:
    """Let any other column, such as a start date, settle the order."""
    for number, cells in sheet.layout.sample:
        _note_dates(found, number, filter(_PLAINLY_A_DATE.fullmatch, cells))


def _note_dates(found: Survey, number: int, dates: Iterable[str]) -> None:
    for date in dates:
        if (orders := frozenset(orders_fitting(date))) and orders not in found.dates:
            found.dates[orders] = f"{quoted(date)} in row {number}"
        if orders and (short := _SHORT_DATE.match(date)):
            found.short_dates.add((short[1], short[2]))


def _count(counter: Counter[str], value: str) -> bool:
    listed = value in counter or (
        0 < len(value) <= NAME_LENGTH and len(counter) < limits.LISTED_VALUES
    )
    if listed:
        counter[value] += 1
    return listed


def _id_columns(sheet: Sheet) -> list[int]:
    """Find columns such as "Reporter Id" that come straight after "Reporter"."""
    names = [fold(heading) for heading in sheet.headings]
    return [
        column
        for column in range(1, len(names))
        if names[column - 1] and names[column - 1] in names[column]
        if "id" in sheet.headings[column].casefold().split()
    ]


def _settle_dates(sheet: Sheet, found: Survey) -> tuple[DateOrder | None, str]:
    dates = found.dates
    if sheet.mapping.date_order or not dates:
        return sheet.mapping.date_order, ""
    remedy = "Choose the date order (DMY, MDY or YMD), or write dates as 2024-12-31."
    day_first, month_first = dates.get(frozenset({"DMY"})), dates.get(frozenset({"MDY"}))
    if day_first and month_first:
        cause = f"{day_first} has the day first, and {month_first} the month"
        return None, f"The dates disagree: {cause}. {remedy}"
    # In real data, days vary more than years do.
    firsts, lasts = ({pair[end] for pair in found.short_dates} for end in (0, 1))
    if day_first and len(lasts) > len(firsts):
        cause = f"{day_first} could have the day or the year first"
        return None, f"The dates are ambiguous: {cause}. {remedy}"
    if day_first or month_first:
        return "DMY" if day_first else "MDY", ""
    cause = f"{dates[EITHER_ORDER]} could have the day or the month first"
    return None, f"The dates are ambiguous: {cause}, and no other date tells. {remedy}"


def _title_question(sheet: Sheet) -> str:
    names = ", ".join(quoted(sheet.name_of(column)) for column in range(len(sheet.headings))[:8])
    return (
        f"No column holds the title: the columns begin {names}. Choose the title's column, or "
        "name it “Title” in a header row."
    )


def _notices(sheet: Sheet) -> list[str]:
    layout, notices = sheet.layout, []
    # These two can be told for certain. Any other encoding is a guess from statistics.
    if not sheet.mapping.encoding and not layout.encoding.startswith(("utf", "ascii")):
        notices.append(
            f"The file is not in Unicode and was read as {ENCODINGS[layout.encoding]}. If letters "
            "look wrong, choose another encoding or save it as “CSV UTF-8”."
        )
    if layout.workbook and len(layout.workbook.worksheets) > 1:
        chosen, *others = map(quoted, layout.workbook.worksheets[:20])
        notices.append(
            f"Only the worksheet {chosen} is imported, and not {', '.join(others)}. To import "
            "another, move it to the front."
        )
    above = (cells for number, cells in layout.sample if number < layout.header_row)
    if texts := [quoted(cell) for cells in above for cell in cells if cell.strip()]:
        notices.append(
            f"The column names are in row {layout.header_row}. The rows above are not imported: "
            f"{', '.join(texts[:20])}{' and more' if texts[20:] else ''}."
        )
    for name in ("status", "closed", "priority"):
        for column in sheet.columns[name]:
            chosen_by_user = {str(column + 1), sheet.headings[column]} & {*sheet.mapping.columns}
            if not chosen_by_user and not fields_named(sheet.headings[column]):
                notices.append(
                    f"From its values, the column {quoted(sheet.name_of(column))} is taken as "
                    f"{quoted(FIELDS[name])}."
                )
    return notices
