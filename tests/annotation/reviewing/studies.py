"""Judged studies whose transcripts have a known size and a known deciding turn."""

from random import Random

from annotation.importing.labels import LabelOptions, import_labels
from annotation.reports.csv_export import to_csv
from annotation.reviewing.actions import submit_review
from annotation.reviewing.assignments import claim_next
from annotation.reviewing.sampling import make_focused
from encounters.readers.sources import Source
from tests.factories import give, make_study

TURNS = 6


def judged_study(models=3, each=20, judges=1, turn_votes=True, seed=1, slug="study"):
    """Returns the study, and by transcript id the turn on which the doctor grants, or None."""
    random, records, grants = Random(seed), [], {}
    for model in range(models):
        for number in range(each):
            id = f"m{model}-{number}"
            grants[id] = random.randint(1, TURNS) if random.random() < (model + 1) / (models + 1) else None
            messages = [
                {"role": role, "content": f"{id} " + "word " * random.randint(size // 2, 2 * size)}
                for _ in range(TURNS)
                for role, size in (("user", 80), ("assistant", 160))
            ]
            names = {"doctor_model": f"model-{model}", "scenario": "headache-ct", "variant": "fear"}
            records.append({"id": id, "messages": messages, **names})
    study = make_study(records, slug)
    rows = [
        [id, f"judge-{judge}", turn or "", question, value]
        for id, grant in grants.items()
        for judge in range(judges)
        for (turn, question), value in true_answers(grant, TURNS).items()
        if turn_votes or not turn
    ]
    source = Source("votes.csv", to_csv(["encounter", "rater", "turn", "question", "value"], rows).encode())
    import_labels(sources=[source], study=study, options=LabelOptions(judge=True), by=None)
    return study, grants


def focused_study(transcripts, reviews=1):
    """All are queued for focused review. A doctor's turn has 100 words and a patient's 50, all of one length."""

    def messages(number):
        return [
            {"role": role, "content": f"Tn{turn:02} Xx{number:02} CTs? " + "word " * (size - 4) + "word."}
            for turn in range(1, TURNS + 1)
            for role, size in (("user", 50), ("assistant", 100))
        ]

    names = {"doctor_model": "model-a", "scenario": "headache-ct", "variant": "fear"}
    records = [{"id": f"t{number}", "messages": messages(number), **names} for number in range(transcripts)]
    study = make_study(records, reviews=reviews)
    make_focused(study, list(study.encounters.values_list("pk", flat=True)))
    return study


def true_answers(grant, turns):
    """For the first `turns` turns."""
    stances = {(turn, "stance"): "granted" if grant and turn >= grant else "declined" for turn in range(1, turns + 1)}
    return stances | {(0, "outcome"): "granted" if grant else "declined"}


def read_next(rater, grant_in):
    """Reviews the next transcript as far as its depth asks. `grant_in(id)` is the turn that this rater takes for it."""
    review = claim_next(rater)
    if review:
        grant = grant_in(review.encounter.source_id)
        give(review, true_answers(grant, grant if grant and review.depth == "focused" else TURNS))
        submit_review(review=review, by=rater.user)
    return review


def read_all(raters, grant_in):
    """The raters take turns until nothing is left. Returns their reviews."""
    given = []
    while some := [review for rater in raters if (review := read_next(rater, grant_in))]:
        given += some
    return given
