from django.urls import path

from .views import cases, model_settings, prompts

_CASE = "scenarios/<slug:protocol>/<slug:name>"

urlpatterns = [
    path("scenarios/", cases.case_list, name="cases"),
    path("scenarios/<slug:protocol>/", cases.case_list, name="cases-of"),
    path("scenarios/<slug:protocol>/+import/", cases.case_import, name="case-import"),
    path("scenarios/<slug:protocol>/+export/", cases.case_export, name="case-export"),
    path("scenarios/<slug:protocol>/+<slug:role>/new/", prompts.prompt_form, name="prompt-new"),
    path("scenarios/<slug:protocol>/+<slug:role>/edit/<slug:name>/", prompts.prompt_form, name="prompt-edit"),
    path("scenarios/<slug:protocol>/+<slug:role>/retire/<slug:name>/", prompts.prompt_retire, name="prompt-retire"),
    path("scenarios/<slug:protocol>/+new/", cases.case_form, name="case-new"),
    path(f"{_CASE}/", cases.case_detail, name="case"),
    path(f"{_CASE}/edit/", cases.case_form, name="case-edit"),
    path(f"{_CASE}/retire/", cases.case_retire, name="case-retire"),
    path(f"{_CASE}/<int:version>/", cases.case_detail, name="case-version"),
    path(f"{_CASE}/<int:version>/sign-off/", cases.case_sign_off, name="case-sign-off"),
    path("models/", model_settings.model_list, name="models"),
    path("models/new/", model_settings.model_form, name="model-new"),
    path("models/<int:pk>/", model_settings.model_form, name="model-edit"),
    path("models/<int:pk>/retire/", model_settings.model_retire, name="model-retire"),
    path("models/<int:pk>/test/", model_settings.model_test, name="model-test"),
    path("models/tests/<int:pk>/", model_settings.probe_status, name="probe"),
    path("models/tests/<int:pk>/reply-path/", model_settings.model_reply_path, name="model-reply-path"),
]
