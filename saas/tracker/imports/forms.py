"""The upload form, and the preview's form, whose fields come from the file."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from django import forms
from django.forms import BoundField
from django.http import QueryDict

from saas.tracker.imports.people import People
from saas.tracker.imports.preview import Preview
from saas.tracker.imports.reading import Mapping
from saas.tracker.imports.reading.decoding import ENCODINGS
from saas.tracker.imports.reading.mapping import FIELDS
from saas.tracker.imports.reading.rows import priority_of, status_of
from saas.tracker.values import Priority, Status

Choices = Sequence[tuple[str, Any]]

# Django takes 1,000 fields in a request, and the values need 300 of them.
COLUMNS_OFFERED = 500
UNUSED = ("", "extra")
DATE_ORDERS = [
    ("", "Not set"),
    ("DMY", "Day first: 31/12/2024"),
    ("MDY", "Month first: 12/31/2024"),
    ("YMD", "Year first: 24/12/31"),
]


class UploadForm(forms.Form):
    file = forms.FileField(
        label="CSV or Excel file",
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx,text/csv"}),
    )


class Line(NamedTuple):
    """One thing in the file, with the control that says what it becomes."""

    field: BoundField
    detail: str


class MappingForm(forms.Form):
    date_order = forms.ChoiceField(label="Numeric dates", choices=DATE_ORDERS, required=False)
    encoding = forms.ChoiceField(choices=list(ENCODINGS.items()))
    header_row = forms.IntegerField(
        label="Row with the column names", min_value=0, help_text="0 if there is none."
    )

    def __init__(self, preview: Preview, data: QueryDict | None = None) -> None:
        self.sheet, found = preview.sheet, preview.found
        layout = self.sheet.layout
        super().__init__(
            data,
            initial={
                "date_order": found.date_order,
                "encoding": layout.encoding,
                "header_row": layout.header_row,
            },
        )
        if layout.workbook:
            del self.fields["encoding"]
        # Each added field's name, to the part of the mapping and the keys in it that it sets.
        self._targets: dict[str, tuple[str, list[str]]] = {}
        self.columns: list[Line] = []
        self.unused_columns: list[Line] = []
        self._add_columns()
        statuses = self._add_values(
            "statuses",
            found.statuses,
            [("", "Unknown"), *Status.choices],
            lambda word: status_of(self.sheet, word, found.categories[word]),
        )
        priorities = self._add_values(
            "priorities",
            found.priorities,
            [("", "Unknown"), *Priority.choices],
            lambda word: priority_of(self.sheet, word),
        )
        people = People(self.sheet.mapping.people)
        names = self._add_values(
            "people",
            found.people,
            [("", "Name only"), *((each.email, each.name) for each in people.members)],
            lambda name: member.email if (member := people.member(name)) else "",
        )
        self.values = [("Statuses", statuses), ("Priorities", priorities), ("People", names)]

    def mapping(self) -> Mapping:
        """Return the mapping with this form's changes. What was left alone stays a guess."""
        mapping = self.sheet.mapping.model_dump()
        # A field that was not sent was not on the page.
        changed = [name for name in self.changed_data if name in self.data]
        for name in changed:
            value = self.cleaned_data[name]
            if name not in self._targets:
                mapping[name] = None if value == "" else value
                continue
            part, keys = self._targets[name]
            for key in keys:
                mapping[part][key] = value
                if not value and part in ("statuses", "priorities"):
                    del mapping[part][key]
        return Mapping.model_validate(mapping)

    def _add_columns(self) -> None:
        sheet = self.sheet
        # Jira repeats a heading once for each label or comment. They share one control.
        alike: dict[tuple[str, str], list[int]] = defaultdict(list)
        for column, field in enumerate(sheet.fields):
            alike[sheet.name_of(column), field].append(column)
        groups = sorted(alike.items(), key=lambda item: item[0][1] in UNUSED)[:COLUMNS_OFFERED]
        for (name, field), columns in groups:
            label = f"{name} (×{len(columns)})" if len(columns) > 1 else name
            keys = [str(column + 1) for column in columns]
            control = self._add("columns", keys, label, [("", "Leave out"), *FIELDS.items()], field)
            example = next(iter(sheet.layout.examples(columns[0])), "")
            (self.unused_columns if field in UNUSED else self.columns).append(
                Line(control, example)
            )

    def _add_values(
        self, part: str, counts: Counter[str], choices: Choices, guess: Callable[[str], str | None]
    ) -> list[Line]:
        return [
            Line(self._add(part, [word], word, choices, guess(word) or ""), _times(count))
            for word, count in counts.most_common()
        ]

    def _add(
        self, part: str, keys: list[str], label: str, choices: Choices, initial: str
    ) -> BoundField:
        # Named by content, so that a control keeps its meaning when the rest of the form changes.
        name = f"{part}-{sha256(keys[0].encode()).hexdigest()[:12]}"
        self.fields[name] = forms.ChoiceField(
            label=label,
            choices=choices,
            initial=initial,
            required=False,
            widget=forms.Select({"class": "form-select"}),
        )
        self._targets[name] = part, keys
        return self[name]


def _times(count: int) -> str:
    return "Once" if count == 1 else f"{count:,} times"
