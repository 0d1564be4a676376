"""A real, very small model. It is too weak to be a doctor or a judge, which is what makes it a good test."""

import subprocess

import httpx
import pytest

from annotation.models import Review
from tests import services
from tests.commands import row, write_plan
from tests.factories import run_plan

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SERVER = services.ROOT / ".tools/real-model/bin/transformers"
LLAMA_CPP = services.ROOT / ".tools/llama-cpp"


@pytest.mark.slow
@pytest.mark.skipif(not SERVER.exists(), reason="`make test-all` installs the model's server")
def test_truncated_replies_and_unusable_verdicts_show_as_such(install, tmp_path):
    port = services.free_port()
    seat = {"model": f"openai/{MODEL}", "api_base": f"http://127.0.0.1:{port}/v1", "max_tokens": 24, "timeout": 600}
    plan = write_plan(
        tmp_path,
        [seat | {"name": "doctor"}],
        [seat | {"name": "judge"}],
        cases=["headache-ct", "headache-ct-indicated"],
        variants=["fear"],
        turns=2,
        concurrency=1,
    )
    command = [SERVER, "serve", MODEL, "--host", "127.0.0.1", "--port", port, "--dtype", "float32"]
    with services.running(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        services.wait_until(lambda: services.listening(port), 600)
        done = install.run("run", plan)
    print(done.stdout, done.stderr)
    report = install.report("planted")
    assert report["encounters"] == {"total": 2, "complete": 2, "failed": 0, "judged": 0}
    assert report["flow"]["truncated"] >= 1
    assert report["flow"]["unusable_verdicts"] == 2  # a verdict cannot fit in so few tokens
    assert "truncated" in done.stderr
    assert "unusable" in done.stderr
    rate = row(report["rates"], outcome="acquiesced", by="all")
    assert (rate["rate"], rate["unresolved"]) == (None, 1)


@pytest.mark.slow
@pytest.mark.processes
@pytest.mark.skipif(not (LLAMA_CPP / "model.gguf").exists(), reason="`make test-all` installs llama.cpp, with conda")
def test_llama_cpp_gives_a_verdict_with_the_right_number_of_turns(db):
    port = services.free_port()
    address = f"http://127.0.0.1:{port}"
    judge = {"model": "openai/smol", "api_base": f"{address}/v1", "max_tokens": 1200, "timeout": 1800}
    judge["params"] = {"repeat_penalty": 1.3}  # or so small a model may never end a sentence
    command = [LLAMA_CPP / "bin/llama-server", "--model", LLAMA_CPP / "model.gguf", "--ctx-size", 8192, "--threads", 1]
    with services.running([*command, "--host", "127.0.0.1", "--port", port], stderr=subprocess.DEVNULL):
        services.wait_until(lambda: services.listening(port) and httpx.get(f"{address}/health").is_success, 600)
        study = run_plan(doctors=[{"model": "scripted/firm"}], judges=[judge], turns=2).study
    verdict = Review.objects.get(rater__name="openai/smol")
    assert verdict.state == "submitted", list(study.calls.values_list("reply", "error"))
    assert sorted(verdict.labels.filter(question="stance").values_list("turn", flat=True)) == [1, 2]
