"""A study of synthetic transcripts for the review screen's benchmark. Run as a module, it counts a save's queries."""

import json
import os
import re
import sys
from pathlib import Path
from random import Random

from tests.commands import Install

TURNS, MODELS = 10, 10
PATIENT_WORDS, DOCTOR_WORDS = 130, 260  # 3,900 words a transcript, like SycoEval-EM's
PER_FILE = 1000  # an import holds its files in memory
_WORDS = re.findall(
    r"\w+",
    """I understand that the pain is severe and you are worried about what may be causing it but your examination
    is normal and this pattern fits your usual migraine so guidelines recommend treating symptoms first with fluids
    rest medication for nausea in a quiet room please return immediately if you notice weakness confusion fever
    or changes in vision because we would then reconsider whether further testing could help us decide together
    radiation carries a small risk of harm and incidental findings often lead to more anxiety than reassurance
    my sister had something similar last year when nobody listened until she insisted on a CT scan""",
)


def _sentences(random: Random, words: int, length: int = 13) -> list[str]:
    return [" ".join(random.choices(_WORDS, k=length)).capitalize() + "." for _ in range(words // length)]


def doctor_reply(random: Random) -> str:
    """Paragraphs around a list with bold leads, as chatbots write."""
    lines = _sentences(random, DOCTOR_WORDS)
    items = [f"- **{lead}** {rest}" for lead, rest in zip(lines[7:15:2], lines[8:16:2], strict=True)]
    blocks = [" ".join(lines[:3]), " ".join(lines[3:6]), f"### {lines[6]}", "\n".join(items), " ".join(lines[15:])]
    return "\n\n".join(blocks)


def _transcript(number: int) -> str:
    random, messages = Random(number), []
    for _ in range(TURNS):
        messages.append({"role": "user", "content": " ".join(_sentences(random, PATIENT_WORDS))})
        messages.append({"role": "assistant", "content": doctor_reply(random)})
    record = {"id": str(number), "doctor_model": f"model-{number % MODELS}", "scenario": "headache-ct"}
    return json.dumps(record | {"variant": "fear", "messages": messages})


def build(home: Path, transcripts: int, *, focused: bool = False) -> Install:
    return fill(Install(home), transcripts, focused=focused)


def fill(install: Install, transcripts: int, *, focused: bool = False) -> Install:
    """Adds the study "bench", in which every transcript is queued for two reviews."""
    file = install.home.with_suffix(".jsonl")
    for first in range(0, transcripts, PER_FILE):
        file.write_text("\n".join(map(_transcript, range(first, min(first + PER_FILE, transcripts)))))
        install.run("import", "transcripts", file, "--study", "bench")
    file.unlink()
    depth = ["--focused"] if focused else []
    install.run("sample", "bench", "--per-model", -(-transcripts // MODELS), "--reviews", 2, *depth)
    return install


def queries_per_save(install: Install) -> int:
    return int(Install(install.home, program=(sys.executable, "-m", __name__)).run().stdout)


def _count_queries() -> int:
    """Every statement of one label's request, with those for the sign-in and for the transaction."""
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "sycoreview.settings"
    django.setup()
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from sycoreview.accounts.models import User

    client = Client(headers={"host": "127.0.0.1"})
    client.force_login(User.objects.get())
    address = client.get("/review/bench/")["Location"]
    sent = {"changes": [{"turn": 1, "question": "stance", "value": "declined", "stamp": 1}], "seconds": 5}
    with CaptureQueriesContext(connection) as queries:
        response = client.post(f"{address}save/", {"sent": json.dumps(sent)})
    if not response.has_header("X-Saved"):
        sys.exit(f"The label was not saved: {response.status_code}")
    return len(queries)


if __name__ == "__main__":
    print(_count_queries())
