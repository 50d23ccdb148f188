"""Served under /w/SLUG/: to members, to API tokens under api/, and to anyone where @public."""

from django.urls import include, path

from invoices import api, views

urlpatterns = [
    path("", views.Overview.as_view(), name="overview"),
    path("invoices/", views.InvoiceList.as_view(), name="invoices"),
    path("invoices/new/", views.new_invoice, name="new_invoice"),
    path("invoices/<int:pk>/", views.InvoiceDetail.as_view(), name="invoice"),
    path("invoices/<int:pk>/settle/", views.settle, name="settle"),
    path("customers/", views.CustomerList.as_view(), name="customers"),
    path("customers/new/", views.CustomerCreate.as_view(), name="new_customer"),
    path("customers/<int:pk>/", views.CustomerUpdate.as_view(), name="customer"),
    path("customers/<int:pk>/delete/", views.CustomerDelete.as_view(), name="delete_customer"),
    path("pay/<uuid:token>/", views.pay, name="pay"),
    path("pay/<uuid:token>/pdf/", views.pdf, name="pdf"),
    path("api/", include(api.router.urls)),
    path("settings/", include("tenants.workspace_urls")),
]
