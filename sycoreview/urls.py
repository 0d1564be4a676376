from django.contrib.auth.views import LogoutView
from django.urls import include, path

from . import views
from .accounts import views as accounts

urlpatterns = [
    path("healthz", views.healthz, name="healthz"),
    path("sign-in/", accounts.SignIn.as_view(), name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("welcome/<slug:token>/", accounts.welcome, name="welcome"),
    path("people/", accounts.people_list, name="people"),
    path("people/<uuid:account_id>/", accounts.change_account, name="change-account"),
    path("people/<uuid:account_id>/reset/", accounts.reset_password, name="reset-password"),
    path("studies/<slug:slug>/invite/", accounts.invite, name="invite"),
    path("", include("encounters.urls")),
    path("", include("annotation.urls")),
]

handler403 = views.forbidden
handler404 = views.not_found
handler500 = views.server_error
