from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "sycoreview.accounts"

    def ready(self) -> None:
        from annotation.reviewing.team import member_changed

        from .link_safety import on_member_changed

        member_changed.connect(on_member_changed)
