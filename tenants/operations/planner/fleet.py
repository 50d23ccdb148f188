"""A fleet as kinds of tenant: read from CSV, or measured from the last week's usage."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, Literal

from django.db.models import Sum
from django.utils import timezone
from pydantic import BaseModel, Field, ValidationError

from tenants.errors import Refused
from tenants.operations.advisor.rules import IDLE_FOR, homes
from tenants.operations.cost import rates
from tenants.operations.cost.limits import GB
from tenants.operations.history import sums
from tenants.operations.metering import span_start
from tenants.operations.models import Footprint, Usage
from tenants.stores.conf import Stores
from tenants.tiers import all_tiers

MOST_KINDS = 200


def azure_regions() -> list[str]:
    """Return the regions to plan for. The embedded engine's `local` is none of Azure's."""
    regions = Stores.get().regions
    embedded = regions == ["local"] and all(tier.engine == "sqlite" for tier in all_tiers())
    return ["eastus"] if embedded else regions


def _amount(default: Any = ..., least: float = 0) -> Any:
    return Field(default, ge=least, le=10**9)


class Kind(BaseModel, frozen=True, allow_inf_nan=False):
    """Tenants that are alike. Sizes and rates are one tenant's, and rates are monthly averages."""

    name: str = ""
    tenants: int = _amount()
    gigabytes: float = _amount()
    reads_per_second: float = _amount()
    writes_per_second: float = _amount()
    # The rate in busy hours, over the average. The other hours are taken as idle.
    peak: float = _amount(1, least=1)
    file_gigabytes: float = _amount(0)
    own_throughput: bool = False
    own_key: bool = False
    region: str = Field("", pattern=r"^[a-z0-9]{0,40}$")
    engine: Literal["", "cosmos", "tables"] = ""
    units_per_read: float = _amount(rates.UNITS_A_READ)
    units_per_write: float = _amount(rates.UNITS_A_WRITE)

    @property
    def home(self) -> str:
        return self.region or azure_regions()[0]

    @property
    def transactions(self) -> float:
        return self._a_second(rates.TRANSACTIONS_A_READ, rates.TRANSACTIONS_A_WRITE)

    def load(self, engine: str) -> float:
        """Return one tenant's request units a second, or on Table Storage its entities."""
        if engine == "cosmos":
            return self._a_second(self.units_per_read, self.units_per_write)
        return self._a_second(rates.ENTITIES_A_READ, rates.ENTITIES_A_WRITE)

    def _a_second(self, a_read: float, a_write: float) -> float:
        return self.reads_per_second * a_read + self.writes_per_second * a_write


COLUMNS = Kind.model_fields
REQUIRED = [name for name, field in COLUMNS.items() if field.is_required()]
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum", re.IGNORECASE)
_GROUPED = r"[1-9]\d{0,2}(?:%s\d{3})+"


def read_fleet(text: str) -> list[Kind]:
    """Read CSV as spreadsheets save it. Raises Refused, naming the line, the value and the fix."""
    lines = io.StringIO(text.lstrip("\ufeff"), newline="").readlines()
    start, separator, header = _find_header(lines)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    kinds: list[Kind] = []
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells) and not cells[0].startswith("# ") and _names(cells) != header:
                kinds.append(_kind(header, cells, separator, f"kind {len(kinds) + 1}"))
    except (csv.Error, Refused) as error:
        raise Refused(f"Line {start + reader.line_num}: {error}") from None
    if not any(kind.tenants for kind in kinds):
        raise Refused("There are no tenants. Add a row for each kind of tenant, under the header.")
    if len(kinds) > MOST_KINDS:
        raise Refused(f"There are over {MOST_KINDS} kinds of tenant. Merge rows that are alike.")
    return [kind for kind in kinds if kind.tenants]


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """Return the line after the header, the separator, and the columns. A title may come first."""
    tries = [
        (number, separator, _names(line.split(separator)))
        for number, line in enumerate(lines[:20], 1)
        for separator in ",;\t|"
    ]
    best = max(tries, key=lambda each: len(COLUMNS.keys() & each[2]), default=(0, ",", []))
    start, separator, header = best
    if missing := [name for name in REQUIRED if name not in header]:
        raise Refused(
            f"The header lacks {', '.join(missing)}. Save the file as CSV, with the columns "
            f"{', '.join(REQUIRED)}."
        )
    header = _names(next(csv.reader([lines[start - 1]], delimiter=separator)))
    for name in header:
        if name in COLUMNS and header.count(name) > 1:
            raise Refused(f"There are two columns {name}. Remove one.")
        # Other columns are notes, but a misspelt need must not pass for one.
        if name not in COLUMNS and (meant := get_close_matches(name, COLUMNS, 1, 0.8)):
            raise Refused(f"There is no column {name}. Call it {meant[0]}, or something unlike it.")
    return start, separator, header


def _names(cells: list[str]) -> list[str]:
    return ["_".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]


def _kind(header: list[str], cells: list[str], separator: str, name: str) -> Kind:
    if any(cells[len(header) :]):
        raise Refused(f"it has more cells than the header. Quote any that holds {separator!r}.")
    given = {column: cell for column, cell in zip(header, cells, strict=False) if cell}
    if _TOTAL.fullmatch(given.get("name", cells[0])):
        raise Refused("a row of totals would count every tenant twice. Remove it.")
    values = {key: _value(key, cell, separator) for key, cell in given.items() if key in COLUMNS}
    try:
        return Kind.model_validate({"name": name} | values)
    except ValidationError as error:
        problem = error.errors()[0]
        column = str(problem["loc"][0])
        if column not in given:
            raise Refused(f"{column} is empty. Give a number, if only 0.") from None
        raise Refused(f"{column} is {given[column]!r}. {problem['msg']}.") from None


def _value(column: str, cell: str, separator: str) -> str:
    kind = COLUMNS[column].annotation
    if kind not in (int, float):
        return cell if column == "name" else cell.lower().replace(" ", "")
    digits = re.sub(r"(?<=\d)[\s'’](?=\d{3})", "", cell)
    # Where commas separate cells, a point is a decimal point.
    doubtful = "," if separator == "," else "[,.]"
    if kind is float and re.fullmatch(rf"[1-9]\d{{0,2}}{doubtful}\d{{3}}", digits):
        whole, decimal = re.sub("[,.]", "", digits), digits.replace(",", ".")
        raise Refused(f"{column} is {cell!r}, which is ambiguous. Write {whole} or {decimal}0.")
    if re.fullmatch(_GROUPED % "," + r"(\.\d+)?", digits):
        return digits.replace(",", "")
    grouped = re.fullmatch(_GROUPED % r"\." + r"(,\d+)?", digits)
    if grouped and (kind is int or grouped[1] or digits.count(".") > 1):
        digits = digits.replace(".", "")
    return digits.replace(",", ".")


def write_fleet(kinds: list[Kind]) -> str:
    """Return CSV that read_fleet() reads, without the optional columns that say nothing."""
    rows = [kind.model_dump() for kind in kinds]
    columns = [name for name in COLUMNS if any(row[name] != COLUMNS[name].default for row in rows)]
    writer = csv.DictWriter(text := io.StringIO(), columns, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def metered_fleet() -> list[Kind]:
    """Return a kind for each tier, region and choice of key, as used in the last seven days."""
    now = timezone.now()
    since = span_start((now - IDLE_FOR).timestamp(), 3600)
    hours = Usage.objects.filter(span=Usage.Span.HOUR, start__gte=since).exclude(placement="")
    kinds = []
    for (tier, region, keyed), placements in _alike():
        tenants = placements.values("tenant")
        by_hour: list[Any] = list(
            hours.filter(tenant__in=tenants).values("start").annotate(**sums())
        )
        used = defaultdict[str, float](float)
        for row in by_hour:
            for name in row.keys() - {"start"}:
                used[name.removeprefix("all_")] += row[name]
        count, first = placements.count(), placements.earliest("tenant__created")
        seconds = max((now - max(since, first.tenant.created)).total_seconds(), 3600)
        stored = Footprint.objects.filter(tenant__in=tenants).aggregate(
            records=Sum("bytes", default=0), files=Sum("file_bytes", default=0)
        )
        reads, writes = max(used["requests"] - used["commits"], 0), used["commits"]
        assumed = reads * rates.UNITS_A_READ + writes * rates.UNITS_A_WRITE
        # What Cosmos DB has charged is better than any assumption.
        scale = used["request_units"] / assumed if used["request_units"] and assumed else 1
        counter = "request_units" if used["request_units"] else "requests"
        busiest = max((row[f"all_{counter}"] for row in by_hour), default=0)
        figures = {
            "gigabytes": stored["records"] / GB / count,
            "file_gigabytes": stored["files"] / GB / count,
            "reads_per_second": reads / seconds / count,
            "writes_per_second": writes / seconds / count,
            "peak": max(1, busiest * seconds / 3600 / (used[counter] or 1)),
            "units_per_read": rates.UNITS_A_READ * scale,
            "units_per_write": rates.UNITS_A_WRITE * scale,
        }
        kinds.append(
            Kind(
                name=tier,
                tenants=count,
                region=region,
                own_key=keyed,
                own_throughput=first.model.throughput_of == "placement" and first.throughput > 0,
                **{name: float(f"{value:.3g}") for name, value in figures.items()},
            )
        )
    return kinds


def _alike() -> Iterator[tuple[tuple[str, str, bool], Any]]:
    for tier, region in homes().values_list("tier", "region").distinct().order_by("tier", "region"):
        there = homes().filter(tier=tier, region=region)
        for keyed, placements in enumerate([there.filter(key_uri=""), there.exclude(key_uri="")]):
            if placements.exists():
                yield (tier, region, bool(keyed)), placements
