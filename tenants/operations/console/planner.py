"""The planner's page."""

from math import log10
from typing import Any

from django import forms
from django.http import HttpRequest

from tenants.errors import Refused
from tenants.operations.planner.fleet import Kind, metered_fleet, read_fleet, write_fleet
from tenants.operations.planner.plans import plan, settings_to_paste

EXAMPLE = """name,tenants,gigabytes,reads_per_second,writes_per_second,peak
small,5000,0.1,0.02,0.002,3
"""


class FleetForm(forms.Form):
    fleet = forms.CharField(
        label="The fleet, as CSV or pasted from a spreadsheet",
        label_suffix="",
        widget=forms.Textarea({"rows": 6, "wrap": "off", "spellcheck": "false"}),
        help_text="A row for each kind of tenant, with one tenant's size and average rates. "
        "Optional columns: name, peak, file_gigabytes, own_throughput, own_key, region, engine, "
        "units_per_read and units_per_write.",
    )

    def clean_fleet(self) -> list[Kind]:
        try:
            return read_fleet(self.cleaned_data["fleet"])
        except Refused as error:
            raise forms.ValidationError(str(error)) from error


def planner(request: HttpRequest) -> dict[str, Any]:
    """Return the page's context: a plan for the posted fleet, or else for the metered one."""
    if request.method == "POST":
        form, source = FleetForm(request.POST), "as described"
    elif metered := metered_fleet():
        form, source = FleetForm({"fleet": write_fleet(metered)}), "as metered in the last 7 days"
    else:
        form, source = FleetForm({"fleet": EXAMPLE}), "as an example"
    if not form.is_valid():
        return {"form": form}
    kinds = form.cleaned_data["fleet"]
    result = plan(kinds)
    # Costs differ by orders of magnitude, so the scale is logarithmic, from 1.
    decades = int(log10(max(10, *(model["monthly"] for model in result["models"])))) + 1
    for model in result["models"]:
        model["bars"] = [_along(model[name], decades) for name in ("monthly", "cheapest")]
        model["percent"] = None if model["limit_used"] is None else 100 * model["limit_used"]
    return result | {
        "form": form,
        "source": source,
        "tenants": sum(kind.tenants for kind in kinds),
        "decades": [round(100 * power / decades, 2) for power in range(decades + 1)],
        "to_paste": result["mix"] and settings_to_paste(result["mix"]["settings"]),
    }


def _along(cost: float, decades: int) -> float:
    return round(max(0.5, 100 * log10(max(cost, 1)) / decades), 2)
