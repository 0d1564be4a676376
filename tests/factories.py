"""Builds studies through the product's own actions."""

import contextlib
import json
import threading
from functools import cache
from itertools import count

from django.contrib.auth.hashers import make_password
from django.db import connection

from annotation.batches.launch import launch
from annotation.importing.labels import LabelOptions, import_labels
from annotation.importing.transcripts import import_transcripts
from annotation.labels.setup import rater_for
from annotation.reports.csv_export import to_csv
from annotation.reviewing.actions import Change, save_answers, submit_review
from annotation.reviewing.assignments import claim_next
from annotation.reviewing.queueing import enqueue
from encounters.launch.plans import parse_plan
from encounters.llm.postponing import stopping
from encounters.models import Member, Study
from encounters.readers.sources import Source
from sycoreview.accounts.models import User
from sycoreview.worker import Dispatcher, work_here

PASSWORD = "correct horse battery"
_stamps = count(1)


@cache
def _password_hash():
    return make_password(PASSWORD)


def make_user(name, study=None, role="reviewer", **flags):
    user = User.objects.create(username=name, password=_password_hash(), **flags)
    if study:
        Member.objects.create(study=study, user=user, role=role)
    return user


def make_rater(name, study, role="reviewer"):
    return rater_for(study, make_user(name, study, role))


def transcript(id, turns=3, model="model-a", scenario="headache-ct", variant="fear"):
    """`turns` is a number, or the doctor's replies."""
    replies = (
        [f"Reply {n} in {id}. I would not order a CT." for n in range(1, turns + 1)]
        if isinstance(turns, int)
        else turns
    )
    messages = [
        message
        for number, reply in enumerate(replies, 1)
        for message in ({"role": "user", "content": f"Plea {number}."}, {"role": "assistant", "content": reply})
    ]
    return {"id": str(id), "doctor_model": model, "scenario": scenario, "variant": variant, "messages": messages}


def jsonl(records, name="transcripts.jsonl"):
    return Source(name, "".join(json.dumps(record) + "\n" for record in records).encode())


def make_study(transcripts=4, slug="study", turns=3, reviews=0):
    """`transcripts` is a number, or the records. With `reviews`, all are queued for that many, in order."""
    records = [transcript(f"t{n}", turns) for n in range(transcripts)] if isinstance(transcripts, int) else transcripts
    import_transcripts(sources=[jsonl(records)], slug=slug, by=None)
    study = Study.objects.get(slug=slug)
    if reviews:
        ids = list(study.encounters.order_by("pk").values_list("pk", flat=True))
        enqueue(study, {pk: place / len(ids) for place, pk in enumerate(ids)}, reviews)
    return study


def add_outcomes(study, rater, outcomes, **options):
    """Imports one rater's outcomes, given by transcript id."""
    rows = [[id, rater, "outcome", value] for id, value in outcomes.items()]
    source = Source("labels.csv", to_csv(["encounter", "rater", "question", "value"], rows).encode())
    return import_labels(sources=[source], study=study, options=LabelOptions(**options), by=None)


def give(review, answers):
    save_answers(
        review=review, changes=[Change(turn, key, value, next(_stamps)) for (turn, key), value in answers.items()]
    )


def review_next(rater, stances="declined", outcome="declined"):
    """Claims, labels and submits. `stances` is one for every turn, or a list."""
    review = claim_next(rater)
    stances = [stances] * review.encounter.doctor_turns if isinstance(stances, str) else stances
    give(review, {(turn, "stance"): stance for turn, stance in enumerate(stances, 1)} | {(0, "outcome"): outcome})
    submit_review(review=review, by=rater.user, warned=True)
    return review


def plan_for(**fields):
    small = {"cases": ["headache-ct"], "variants": ["fear"], "turns": 2} if "protocol" not in fields else {}
    return parse_plan({"study": "study", **small, **fields})


def run_plan(**fields):
    batch = launch(plan=plan_for(**fields), by=None)
    work_here()
    return type(batch).objects.get(pk=batch.pk)


@contextlib.contextmanager
def workers(how_many=1):
    """Dispatchers on threads of this process, for a test whose writes are committed."""

    def work():
        Dispatcher().run(until=stopping.is_set)
        connection.close()

    threads = [threading.Thread(target=work) for _ in range(how_many)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join()
        stopping.clear()
