"""What no commit could guarantee is refused, with the way to model it."""

from datetime import date, datetime
from unittest.mock import patch

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db.models import CASCADE, DO_NOTHING, PROTECT, SET_NULL, Q, UniqueConstraint
from django.db.models.functions import Lower
from pydantic import BaseModel, create_model

from storage_backends import AutoNumber, Document, Index, Ref, Related, Total
from storage_backends.documents.checks import mistakes
from storage_backends.documents.document import registry
from tests.storage_backends.documents.billing import Payer, Sale, Voucher
from tests.support.declaring import declare


class Inner(BaseModel):
    payer: Ref[Payer, PROTECT]


def refusal(meta, **fields):
    with patch.dict(registry):
        base = create_model("Base", __base__=Document)
        try:
            declare(meta, base, **fields)
        except ImproperlyConfigured as error:
            return str(error)
        return " ".join(mistakes(base))


@pytest.mark.parametrize(
    ("meta", "hint", "remedy"),
    [
        ({"group": "g", "unique_together": ["x"]}, str, "add 'g' to the unique fields"),
        ({"constraints": [UniqueConstraint(Lower("x"), name="n")]}, str, "name a property"),
        ({"group": "g"}, Ref[Payer, PROTECT], "declare it with DO_NOTHING"),
        ({}, Ref[Sale, DO_NOTHING], "cannot tell which till"),
        ({}, Ref[Payer, SET_NULL], "must allow None"),
        ({}, Ref[Voucher, CASCADE], "which expires"),
        ({}, Ref["Nobody", CASCADE], "matches 0 document classes"),
        ({}, list[Inner], "has a Ref inside it"),
        ({"group": "x"}, AutoNumber, "cannot name the group"),
        ({"totals": [Total(sum=["x"])]}, str, "can sum an int"),
        ({"totals": [Total(condition=Q(y=1))]}, str, "condition cannot be tested"),
        ({"totals": [Total()], "expires": "x"}, datetime, "cannot follow the clock"),
        ({"expires": "x"}, date, "aware datetime"),
        ({"indexes": [Index("x", "-x")]}, list[str], "by one list"),
    ],
)
def test_a_declaration_that_cannot_hold_is_refused(meta, hint, remedy):
    assert remedy in refusal(meta, g=str, x=hint)


def test_a_reference_into_another_group_names_the_field_that_holds_it():
    assert refusal({}, g=str, x=Ref[Sale, DO_NOTHING, Related(group="g")]) == ""
