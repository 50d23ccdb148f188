"""A workspace that uses Django's tools on documents."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Literal
from uuid import UUID, uuid4

from django.db.models import CASCADE, PROTECT, SET_NULL, TextChoices, UniqueConstraint
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.urls import include, path
from django.views import View
from ninja import NinjaAPI, Schema
from ninja.pagination import paginate
from pydantic import AfterValidator, BaseModel, Field, SecretStr, model_validator
from rest_framework.pagination import PageNumberPagination
from rest_framework.routers import SimpleRouter

from storage_backends import AutoNumber, Detail, Document, FileName, Ref, Related
from storage_backends.contrib import ninja, views
from storage_backends.contrib.forms import DocumentForm
from storage_backends.contrib.rest_framework import pagination, serializers, viewsets
from tenants import Quota, Role, public, quotas, requires
from tenants.web.rest_framework import TokenAuthentication
from tenants.workspaces import admin


class Stage(TextChoices):
    DRAFT = "draft"
    SENT = "sent", "Sent out"


class Place(BaseModel):
    city: str


class Buyer(Document):
    id: AutoNumber
    name: str = Field(max_length=20, title="Full name", description="As on the order")
    email: Annotated[str, AfterValidator(str.lower)]
    vip: bool = False
    tags: list[str] = []
    days: set[Literal["mon", "tue"]] = set()
    place: Place | None = None
    password: SecretStr = SecretStr("hunter2")
    notes: Detail[str] = ""
    logo: FileName | None = None
    friends: list[Ref["Buyer", SET_NULL]] = []

    class Meta:
        constraints = [UniqueConstraint(fields=["email"], name="one_email")]

    def __str__(self):
        return self.name

    def get_absolute_url(self):
        return f"/buyers/{self.id}/"


class Order(Document):
    id: AutoNumber
    buyer: Ref[Buyer, PROTECT, Related("orders")]
    stage: Stage = Stage.DRAFT
    total: Decimal = Field(Decimal(0), ge=0, decimal_places=2)
    placed: date = date(2020, 1, 1)
    due: date | None = None
    token: UUID = Field(default_factory=uuid4)

    class Meta:
        unique_together = ["token"]

    @model_validator(mode="after")
    def in_order(self):
        if self.due and self.due < self.placed:
            raise ValueError("It cannot be due before it is placed.")
        return self


class OrderLine(Document):
    id: AutoNumber
    order: Ref[Order, CASCADE, Related("lines")]
    text: str

    class Meta:
        unique_together = [("order", "text")]


class Shelf(Document):
    room: str
    code: str
    label: str = ""

    class Meta:
        name = "shop_shelf"
        group = "room"
        key = ["code"]
        search = ["label"]


class BuyerForm(DocumentForm):
    class Meta:
        model = Buyer
        fields = "__all__"


class BuyerSerializer(serializers.DocumentSerializer):
    class Meta:
        model = Buyer
        fields = "__all__"


class OrderSerializer(serializers.DocumentSerializer):
    class Meta:
        model = Order
        exclude = ["token"]
        read_only_fields = ["placed"]


class Buyers(viewsets.DocumentViewSet):
    queryset = Buyer.objects.all()
    serializer_class = BuyerSerializer
    authentication_classes = [TokenAuthentication]
    pagination_class = pagination.CursorPagination


class Orders(Buyers):
    queryset = Order.objects.all()
    serializer_class = OrderSerializer
    pagination_class = type("Two", (PageNumberPagination,), {"page_size": 2})


router = SimpleRouter()
router.register("buyers", Buyers)
router.register("orders", Orders)
api = NinjaAPI(urls_namespace="shop")


class Named(Schema):
    name: str


@api.get("cursor", response=list[Named])
@paginate(ninja.CursorPagination)
def by_cursor(request):
    return Buyer.objects.all()


@api.get("async", response=list[Named])
@paginate(ninja.CursorPagination)
async def by_cursor_async(request):
    return Buyer.objects.all()


@api.get("offset", response=list[Named])
@paginate
def by_offset(request):
    return Buyer.objects.all()


@api.get("open")
@public
def open_operation(request, n: int = 0):
    return {"n": n}


@api.post("open")
def closed_operation(request):
    return {}


@public
def pay(request, token):
    order = get_object_or_404(Order, token=token)
    if request.method == "POST":
        Order.objects.filter(pk=order.pk).update(stage=Stage.SENT)
    return JsonResponse({"total": order.total})


@public
def full(request):
    quota = Quota("secret things", lambda: 77, {"free": 7})
    del quotas.registry[quota.name]
    quota.check()


def hello(request):
    return render(request, "tenants/base.html")


class Hello(View):
    def get(self, request):
        return HttpResponse()


OpenHello = public(Hello)
site = admin.AdminSite()


class LineInline(admin.TabularInline):
    model = OrderLine
    extra = 2


@admin.register(Order, site=site)
class OrderAdmin(admin.ModelAdmin):
    list_display = ["id", "buyer", "stage", "total", "placed", "doubled"]
    list_filter = ["stage", "buyer", "placed", "due"]
    list_per_page = 3
    readonly_fields = ["token"]
    inlines = [LineInline]
    actions = ["send"]

    @admin.display(description="Twice", ordering="total")
    def doubled(self, order):
        return order.total * 2

    @admin.action(description="Send %(verbose_name_plural)s")
    def send(self, request, queryset):
        queryset.update(stage=Stage.SENT)


class Floor(admin.SimpleListFilter):
    title = parameter_name = "floor"

    def lookups(self, request, model_admin):
        return [("1", "First")]

    def queryset(self, request, queryset):
        return queryset.filter(room__startswith=self.value()) if self.value() else None


class ShelfAdmin(admin.ModelAdmin):
    list_filter = [Floor]

    def has_change_permission(self, request, obj=None):
        return obj.label != "locked"

    def has_delete_permission(self, request, obj=None):
        return False


site.register(Buyer, search_fields=["name", "=email"], list_filter=["vip", "tags", "email"])
site.register(Shelf, ShelfAdmin)

urlpatterns = [
    path("admin/", site.urls),
    path("api/ninja/", api.urls),
    path("api/", include(router.urls)),
    path("buyers/", views.ListView.as_view(model=Buyer, paginate_by=2)),
    path("buyers/new/", views.CreateView.as_view(model=Buyer, fields=["name", "email"])),
    path("buyers/<pk>/", views.DetailView.as_view(model=Buyer)),
    path("buyers/<pk>/edit/", views.UpdateView.as_view(form_class=BuyerForm)),
    path("buyers/<pk>/delete/", views.DeleteView.as_view(model=Buyer, success_url="/gone/{id}")),
    path("shelves/<room>/<code>/", views.DetailView.as_view(model=Shelf)),
    path("pay/<uuid:token>/", pay, name="pay"),
    path("full/", full),
    path("hello/open/", public(hello)),
    path("hello/closed/", hello),
    path("hello/both/", requires(Role.VIEWER)(public(hello))),
    path("class/open/", OpenHello.as_view()),
    path("class/closed/", Hello.as_view()),
    path("class/child/", type("Child", (OpenHello,), {}).as_view()),
    path("settings/", include("tenants.workspace_urls")),
]
