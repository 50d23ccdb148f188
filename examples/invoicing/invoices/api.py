from typing import Any

from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from invoices import actions
from invoices.documents import MAX_LINES, Customer, Invoice, Line
from storage_backends.contrib.rest_framework.serializers import DocumentSerializer
from storage_backends.contrib.rest_framework.viewsets import (
    DocumentViewSet,
    ReadOnlyDocumentViewSet,
)


class CustomerSerializer(DocumentSerializer):
    email = serializers.EmailField()

    class Meta:
        model = Customer
        fields = ["id", "name", "email", "revision"]


class LineSerializer(DocumentSerializer):
    amount = serializers.DecimalField(None, 2, read_only=True)

    class Meta:
        model = Line
        fields = ["description", "quantity", "price", "amount"]


class InvoiceSerializer(DocumentSerializer):
    lines = serializers.ListSerializer[Line](
        child=LineSerializer(), allow_empty=False, max_length=MAX_LINES
    )

    class Meta:
        model = Invoice
        read_only_fields = ["number", "issued", "total", "status", "paid", "payment_link"]
        fields = [*read_only_fields, "customer", "due", "lines"]

    def create(self, validated_data: dict[str, Any]) -> Invoice:
        key = self.context["request"].headers.get("Idempotency-Key", "")
        return actions.issue(key=key, **validated_data)


class Customers(DocumentViewSet):
    queryset = Customer.objects.all()
    serializer_class = CustomerSerializer


class Invoices(mixins.CreateModelMixin, ReadOnlyDocumentViewSet):
    queryset = Invoice.objects.prefetch_related("lines")
    serializer_class = InvoiceSerializer

    @action(detail=True, methods=["post"])
    def pay(self, request: Request, pk: str) -> Response:
        if not actions.pay(self.get_object()):
            return Response({"detail": "This invoice is already paid or void."}, status=409)
        return self.retrieve(request)


router = SimpleRouter()
router.register("customers", Customers)
router.register("invoices", Invoices)
