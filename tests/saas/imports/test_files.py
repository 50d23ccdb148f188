"""A file as people really save it reads like a clean one, or is refused with the cause."""

import csv
import io
import unicodedata
import zipfile

import pytest

from saas.tracker.imports.reading import UnreadableFile, cells, limits, records
from tests.saas.imports.reading import read

TABLE = [
    ["Title", "Description", "Status", "Labels", "Due date"],
    ["Créer la page d’accueil", 'Say "hello", then;\nwait', "Done", "ui, copy", "2024-03-15"],
    ["Second", "", "To do", "", "2024-04-02"],
]


def written(rows=TABLE, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


CLEAN = written()
SAVED_OTHERWISE = {
    "semicolons": written(delimiter=";"),
    "tabs": written(delimiter="\t"),
    "pipes": written(delimiter="|"),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "space after separator": written(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "sep line": "sep=;\n" + written(delimiter=";"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed newlines": CLEAN.replace("\n", "\r\n", 2),
    "no final newline": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": written(delimiter="\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "title rows": written([["Sprint plan"], [], ["Name", "Export 3"], *TABLE]),
    "two header rows": written([["What", "What", "How", "How", "When"], *TABLE]),
    "empty rows": written([TABLE[0], [], TABLE[1], [" "], [""] * 5, TABLE[2], []]),
    "trailing separators": written([[*row, ""] for row in TABLE]),
    "reversed columns": written([row[::-1] for row in TABLE]),
    "shouted header": written([[f"{name.upper()} " for name in TABLE[0]], *TABLE[1:]]),
}


def test_a_clean_file_is_read_cell_for_cell():
    first, second = read(CLEAN).rows
    assert (first.title, first.body) == tuple(TABLE[1][:2])
    assert (first.status, first.labels, str(first.due)) == ("done", ["ui", "copy"], "2024-03-15")
    assert (second.number, second.status, second.labels) == (3, "todo", [])


@pytest.mark.parametrize("way", SAVED_OTHERWISE)
def test_the_way_a_file_was_saved_makes_no_difference(way):
    reading = read(SAVED_OTHERWISE[way])
    assert (reading.issues, reading.problems) == (read(CLEAN).issues, [])


@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        ("cp932", "ログイン画面の表示が崩れる"),
        ("cp1251", "Ошибка при сохранении файла"),
        ("gbk", "页面加载很慢需要优化"),
        ("cp1252", "Größe ändern"),
        ("utf-8", "é"),
    ],
)
def test_letters_beyond_ascii_are_read_however_late_they_come(encoding, title):
    text = "Title,Description\n" + f"Plain,{'words ' * 500}\n" * 100 + f"{title},\n"
    assert read(text.encode(encoding)).rows[-1].title == title


def test_a_guessed_encoding_is_announced_and_can_be_overruled():
    data = "Title\nCafé\n".encode("cp1252")
    assert "was read as" in read(data).found.notices[0]
    assert read(data, encoding="cp1251").each("title") == ["Cafй"]
    assert "another encoding" in read(data, encoding="utf-8").problems[0].message
    assert read("Title\nPlain\n").found.notices == []


def test_commas_in_a_plain_list_stay_in_the_titles():
    assert read("Task\nPack, ship\nRest, eat\n").each("title") == ["Pack, ship", "Rest, eat"]


def test_values_that_resemble_column_names_are_not_taken_for_the_header():
    assert read("Title,Kind\nTask,Done\nIssue,Closed\n").each("title") == ["Task", "Issue"]


@pytest.mark.parametrize("header", ["Task,Who,Type,Done?", "Task,Hands,Sort,Ok", "A,B,C,D"])
def test_a_data_row_with_several_column_names_is_not_the_header(header):
    text = f"{header}\nFirst,Admin,Bug,Yes\nSecond,Owner,Task,No\nThird,Admin,Bug,No\n"
    assert read(text, columns={"1": "title"}).each("title") == ["First", "Second", "Third"]


def test_text_above_the_header_is_quoted_in_a_notice():
    assert "“Sprint plan”" in read(SAVED_OTHERWISE["title rows"]).found.notices[0]


def test_text_after_a_closing_quote_is_read_as_a_spreadsheet_reads_it():
    reading = read('Title,Description\n"Undo" is "grey","a\nb"\nA 5" screen,"Ok" twice\n')
    assert reading.each("title") == ['Undo is "grey"', 'A 5" screen']
    assert reading.each("body") == ["a\nb", "Ok twice"]


def test_a_thread_in_an_export_may_be_longer_than_any_other_row(monkeypatch):
    monkeypatch.setattr(limits, "ROW_CHARACTERS", 1000)
    comment = {"author": "Admin", "created": "2027-03-15T10:00:00+00:00", "text": "Again"}
    row = ["A-1", "One", cells.join_comments([comment] * 5000), ""]
    reading = read(written([["Key", "Title", "Comments", "Original key"], row]))
    assert len(reading.rows[0].comments) == 5000


def test_a_file_without_a_header_is_read_once_its_columns_are_chosen():
    text = "Crash on save,Task,open\nSlow search,Task,closed\n"
    with pytest.raises(UnreadableFile, match=r"No column holds the title|first row"):
        read(text.replace("Task", "Bug"))
    reading = read(text, header_row=0, columns={"1": "title", "3": "status"})
    assert reading.each("status") == ["todo", "done"]


def workbook():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    return data.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        ("\n \n", "empty"),
        ("Title,Status\n", "no issues"),
        (workbook(), "Excel workbook"),
        ("Colour,Size\nred,4\n", "No column holds the title.*“Colour”, “Size”"),
        ('Title,Status\nFine,open\n"Never closed,open\nLost,open\n', "Row 3 .* quote"),
        ('Title,Status\n"Never closed,open\n"Next",open\n', "Row 2 .* quote"),
        ('"Title,Status\nOne,open\n', "Row 1 .* quote"),
    ],
    ids=range(8),
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(content, cause):
    with pytest.raises(UnreadableFile, match=cause):
        read(content)


@pytest.mark.parametrize("limit", ["FILE_BYTES", "ROWS", "COLUMNS", "ROW_CHARACTERS"])
def test_a_file_past_a_limit_is_refused(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(UnreadableFile, match="limit"):
        read(CLEAN)


@pytest.mark.parametrize("blank", ["\n", "\r\n", "\r", " , \n"])
def test_blank_lines_keep_their_numbers_and_never_reach_the_parser(blank, monkeypatch):
    parsed, reader = [], records.csv.reader
    monkeypatch.setattr(records.csv, "reader", lambda lines, **how: reader(map(note, lines), **how))

    def note(line):
        parsed.append(line)
        return line

    body = "x\n\n" * 20_000 + "x"
    rows = read(f'Title,Body\n{blank * 500_000}One,"{body}"\n{blank * 500_000}').rows
    assert [(row.number, row.body) for row in rows] == [(500_002, body)]
    assert len(parsed) < 500


def test_file_of_quoted_empty_rows_is_refused():
    with pytest.raises(UnreadableFile, match="empty rows"):
        read("Title\nOne\n" + '""\n' * 30_000)
