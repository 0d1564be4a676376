from contextlib import suppress

from django import forms
from django.contrib.auth import forms as auth_forms
from django.contrib.auth.password_validation import validate_password

from encounters.errors import InputError

from .people import clean_name, find_user
from .sessions import IDLE_MINUTES


def _shared_computer_field() -> forms.BooleanField:
    return forms.BooleanField(
        label="This is a shared computer",
        required=False,
        help_text=f"If so, you are signed out after {IDLE_MINUTES} minutes without use, or when the browser closes.",
    )


class SignInForm(auth_forms.AuthenticationForm):
    shared_computer = _shared_computer_field()
    error_messages = {
        "invalid_login": "That name and password do not match an active account.",
        "inactive": "This account is deactivated.",
    }

    def clean_username(self) -> str:
        """The name as it is stored, whatever case and spacing it was typed in."""
        typed = self.cleaned_data["username"]
        with suppress(InputError):
            if user := find_user(typed):
                return user.username
        return typed


class PasswordForm(forms.Form):
    password = forms.CharField(
        label="Choose a password",
        help_text="At least 10 characters.",
        strip=False,
        max_length=500,
        validators=[validate_password],
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    shared_computer = _shared_computer_field()


class FirstAdminForm(PasswordForm):
    username = forms.CharField(
        label="Your name", help_text="You will sign in with it.", widget=forms.TextInput({"autocomplete": "username"})
    )
    is_physician = forms.BooleanField(
        label="I am a physician", required=False, help_text="You will be asked before a page would unblind you."
    )
    field_order = ["username", "password", "is_physician"]

    def clean_username(self) -> str:
        try:
            name = clean_name(self.cleaned_data["username"])
        except InputError as error:
            raise forms.ValidationError(str(error)) from None
        if find_user(name):
            raise forms.ValidationError("Someone has that name already.")
        return name
