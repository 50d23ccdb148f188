from uuid import uuid4

from django import forms

from invoices.documents import MAX_LINES, Customer, Invoice, Line
from storage_backends.contrib.forms import DocumentForm


class CustomerForm(DocumentForm[Customer]):
    class Meta:
        model = Customer
        fields = ["name", "email"]
        field_classes = {"email": forms.EmailField}


class InvoiceForm(DocumentForm[Invoice]):
    nonce = forms.CharField(widget=forms.HiddenInput, initial=uuid4)

    class Meta:
        model = Invoice
        fields = ["customer", "due"]
        widgets = {"due": forms.DateInput({"type": "date"}, "%Y-%m-%d")}


class LineForm(DocumentForm[Line]):
    class Meta:
        model = Line
        fields = ["description", "quantity", "price"]


LineFormSet = forms.formset_factory(
    LineForm, extra=4, min_num=1, max_num=MAX_LINES, validate_min=True, validate_max=True
)
