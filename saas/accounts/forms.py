from typing import Any

from allauth.account import forms as allauth
from allauth.account.utils import filter_users_by_email, has_verified_email
from allauth.core import context
from django import forms
from django.http import HttpRequest

from saas.accounts.addresses import replace_address
from saas.accounts.models import User
from tenants.models import Membership


class SignupForm(allauth.SignupForm):  # type: ignore[misc]
    name = forms.CharField(
        label="Your name",
        max_length=100,
        required=False,
        widget=forms.TextInput({"autocomplete": "name"}),
    )
    workspace = forms.CharField(
        label="Workspace name",
        max_length=100,
        required=False,
        help_text="Your team or company. You can change it later.",
    )
    field_order = ["name", "email", "password1", "workspace"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["password1"].help_text = "At least 8 characters, and not a common password."
        # Someone who is on their way to an invitation needs no workspace of their own.
        if (self.data or context.request.GET).get("next", "/") != "/":
            del self.fields["workspace"]

    def custom_signup(self, request: HttpRequest, user: User) -> None:
        user.name = self.cleaned_data["name"]
        if "workspace" in self.fields:
            user.first_workspace = self.cleaned_data["workspace"] or "My workspace"
        user.save(update_fields=["name", "first_workspace"])


class AddEmailForm(allauth.AddEmailForm):  # type: ignore[misc]
    """In an unconfirmed account, the new address replaces the old.

    Or someone could sign up as another, and keep a way in after the mailbox's holder came.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.replaces = not has_verified_email(self.user)
        if self.replaces:
            self.fields["email"].help_text = f"This replaces {self.user.email}."

    def clean_email(self) -> str:
        # A workspace that was made for the address has to stay with it.
        awaited = Membership.objects.filter(user=self.user, awaits_proof=True)
        if not has_verified_email(self.user, self.user.email) and (awaited or not self.replaces):
            raise forms.ValidationError(f"Confirm {self.user.email} before you add another.")
        email = str(super().clean_email())
        if self.replaces and filter_users_by_email(email):
            raise forms.ValidationError("Another account has this address. Sign in to that one.")
        return email

    def save(self, request: HttpRequest) -> Any:
        if self.replaces:
            replace_address(self.user, self.cleaned_data["email"])
        address = super().save(request)
        address.set_as_primary(conditional=True)
        return address


class ProfileForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ["name"]
        help_texts = {"name": "Shown beside what you write, in all your workspaces."}
