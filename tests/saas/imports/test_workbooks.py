"""An Excel workbook reads as its CSV would, under the same limits."""

import io
import zipfile
from datetime import date, datetime

import openpyxl
import pytest
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, to_excel

from saas.tracker.imports.reading import UnreadableFile, limits
from tests.saas.imports.reading import read


def workbook(*rows, epoch=WINDOWS_EPOCH, cover=None):
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.epoch = epoch
    for row in rows:
        book.active.append(row)
    if cover:
        book.create_sheet("Cover", 0).append([cover])
    book.save(data)
    return data.getvalue()


def rewritten(data, old, new):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(result, "w", 8) as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return result.getvalue()


def test_a_workbook_reads_like_its_csv():
    reading = read(
        workbook(
            ["ID", "Title", "Done", "Due", "Points"],
            [718656123456789, 'Say "hi", é\nnow', True, date(2027, 3, 4), 0.1 + 0.2, "aside"],
            [],
            [9, "Short"],
        )
    )
    plain = read(
        "ID,Title,Done,Due,Points,\n"
        '718656123456789,"Say ""hi"", é\nnow",TRUE,2027-03-04,0.3,aside\n\n9,Short,,,,\n'
    )
    assert (reading.rows, reading.problems) == (plain.rows, [])


@pytest.mark.parametrize("epoch", [WINDOWS_EPOCH, MAC_EPOCH])
def test_serial_dates_are_read_with_or_without_a_date_format(epoch):
    day, moment = date(2027, 3, 4), datetime.fromisoformat("2027-03-04 18:30")
    values = [day, to_excel(day, epoch), moment, to_excel(moment, epoch)]
    reading = read(workbook(["Title", "Created"], *(["One", v] for v in values), epoch=epoch))
    assert [(f"{row.created:%F %R}", row.days_only) for row in reading.rows] == [
        *[("2027-03-04 00:00", ["created"])] * 2,
        *[("2027-03-04 18:30", [])] * 2,
    ]


def test_the_worksheet_with_the_issues_is_read_and_the_others_are_named():
    reading = read(workbook(["Title", "Status"], ["One", "Done"], cover="Plan"))
    assert reading.each("title") == ["One"]
    assert "not “Cover”" in reading.found.notices[0]


def test_a_worksheet_that_understates_its_size_is_read_whole():
    data = rewritten(workbook(["Title"], ["One"], ["Two"]), b"A1:A3", b"A1:A1")
    assert read(data).each("title") == ["One", "Two"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"<sheetData>", b"<sheetData>" + b" " * 2**21, "unpacks to more than 1 MB"),
        (b"<sheetData>", b"<sheetData>" + b"<row/>" * 3000, "more than 1,000 cells"),
        (b"<worksheet ", b'<!DOCTYPE w [<!ENTITY a "b">]><worksheet ', "damaged"),
        (b"</sheetData>", b"", "damaged"),
    ],
    ids=["bytes", "elements", "entities", "broken"],
)
def test_a_workbook_that_unpacks_too_far_or_is_damaged_is_refused(monkeypatch, old, new, cause):
    monkeypatch.setattr(limits, "FILE_BYTES", 2**20)
    monkeypatch.setattr(limits, "WORKBOOK_CELLS", 1000)
    with pytest.raises(UnreadableFile, match=cause):
        read(rewritten(workbook(["Title"], ["One"]), old, new))


@pytest.mark.parametrize("limit", ["ROWS", "COLUMNS", "ROW_CHARACTERS"])
def test_a_workbook_has_the_limits_of_any_file(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(UnreadableFile, match="limit"):
        read(workbook(["Title", "Size"], ["One", 1], ["Two", 2]))


def test_a_formula_without_a_result_is_not_taken_for_an_empty_cell():
    with pytest.raises(UnreadableFile, match="never calculated"):
        read(workbook(["Title", "Size"], ["One", "=1+1"]))
