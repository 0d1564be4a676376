import uuid
from typing import ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models.functions import Lower

from encounters.models import Study, one_of


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username__iexact=username)  # phones capitalize the first letter

    def needs_first_admin(self) -> bool:
        return not self.filter(is_site_admin=True, is_active=True).exists()


class User(AbstractBaseUser):
    public_id = models.UUIDField(default=uuid.uuid4, unique=True)
    username = models.CharField("name", max_length=80, unique=True)
    is_active = models.BooleanField(default=True)
    is_site_admin = models.BooleanField(default=False, help_text="Manages accounts, models and every study.")
    is_physician = models.BooleanField(default=False, help_text="May write and sign off scenarios, and see their keys.")
    created_at = models.DateTimeField(auto_now_add=True)
    times_deactivated = models.PositiveIntegerField(default=0, db_default=0)

    objects: ClassVar[UserManager] = UserManager()

    USERNAME_FIELD = "username"

    class Meta:
        constraints = [models.UniqueConstraint(Lower("username"), name="username_once_in_any_case")]

    def get_session_auth_hash(self) -> str:
        """A session ends when this changes: with the password, and for good with each deactivation."""
        of_password = super().get_session_auth_hash()
        if self.times_deactivated:
            return f"{of_password}-{self.times_deactivated}"
        return of_password


class Purpose(models.TextChoices):
    FIRST_ADMIN = "first_admin"
    INVITATION = "invitation"
    RESET = "reset"
    DEMO = "demo"


class Ending(models.TextChoices):
    """Why a link no longer works. Both its holder and admins read the label, so it names no study."""

    USED = "used", "It has been used."
    EXPIRED = "expired", "It has expired."
    REPLACED = "replaced", "A newer link has replaced it."
    PASSWORD_CHOSEN = "password_chosen", "A password was chosen through another link."
    SET_UP = "set_up", "The site already has its first admin."
    DEACTIVATED = "deactivated", "The account was deactivated."
    STUDY_DELETED = "study_deleted", "Its study has been deleted."
    NOT_IN_STUDY = "not_in_study", "The account was taken off the study's team."
    MAKER_LEFT = "maker_left", "The admin who made it has since lost that access."
    OPENS_MORE = "opens_more", "The account now has more access than the admin who made the link."


class Link(models.Model):
    """A link that lets its holder in. Only a hash of its token is kept."""

    digest = models.CharField(max_length=64, unique=True)
    purpose = models.CharField(max_length=20, choices=Purpose)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="links")
    study_slug = models.CharField(max_length=60, blank=True, help_text="Where it leads, if that study still exists.")
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)
    made_by = models.ForeignKey(User, models.CASCADE, null=True, related_name="+", help_text="None for the operator.")
    ending = models.CharField(max_length=20, blank=True, default="", help_text="An Ending, if it was ended unused.")

    class Meta:
        constraints = [one_of("purpose", Purpose, "link_purpose_known")]

    @property
    def study(self) -> Study | None:
        return Study.objects.filter(slug=self.study_slug).first()
