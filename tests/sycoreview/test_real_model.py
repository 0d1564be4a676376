"""A real, very small model. It is too weak to be a doctor or a judge, which is what makes it a good test."""

import subprocess

import pytest

from tests import services
from tests.commands import row, write_plan

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SERVER = services.ROOT / ".tools/real-model/bin/transformers"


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
