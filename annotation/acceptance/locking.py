"""Locks an acceptance test, and what little can be done to one afterward."""

import hashlib
import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from encounters import audit
from encounters.errors import ConflictError, InputError
from encounters.jobs.running import finishing, running_on
from encounters.models import Case, Doctor, JobKind, Study, WorkState
from encounters.people import User
from encounters.studies import lock_study
from encounters.text import counted, digest, storable

from ..labels.acceptance import open_tests
from ..labels.copies import digests_of
from ..labels.setup import scoring_of
from ..labels.unblinding import require_unblinded_admin
from ..labels.versions import current_rubric
from ..models import Acceptance, AcceptanceItem, Depth, ItemSide, ItemState, QueueEntry
from ..reviewing.focus import can_focus, turn_sizes
from ..reviewing.locked_order import advance, end, needs_every_turn
from ..stats.acceptance import looks_for
from .criteria import Criteria, proposed_limits, testable_outcomes
from .pool import Member, Pool

LONGEST_REMARKS = 600  # what the memo has room for


def lock_test(*, study: Study, criteria: Criteria, by: User | None) -> Acceptance:
    """Doing it again changes nothing while that test is undecided. Other criteria for the model withdraw it."""
    require_unblinded_admin(study, by)
    with running_on(study, JobKind.SAMPLE, by), finishing():
        lock_study(study)
        pool = Pool(study, criteria)
        earlier = open_tests(study).filter(doctor=pool.doctor).first()
        if earlier and earlier.terms["asked"] == criteria.model_dump():
            return earlier
        _require_ready(pool)
        if earlier:
            _withdraw(earlier, by)
        test = _store(pool, by)
        audit.record("acceptance.locked", f"test {test.number}", by=by, study=study, new=test.terms["asked"])
        advance(study)
    return Acceptance.objects.get(pk=test.pk)


def _require_ready(pool: Pool) -> None:
    if pool.unfinished:
        raise ConflictError(
            f"{counted(pool.unfinished, 'encounter is', 'encounters are')} still to run. "
            "Let the batch finish, or cancel it, before you lock the test."
        )
    if pool.shortages:
        raise InputError(f"{' '.join(map(str, pool.shortages))} Launch or import more before you lock the test.")


def depth_for(pool: Pool) -> str:
    rubric = current_rubric(pool.study)
    is_full = not can_focus(rubric) or any(needs_every_turn(each, rubric) for each in pool.outcomes.values())
    return Depth.FULL.value if is_full else Depth.FOCUSED.value


def _store(pool: Pool, by: User | None) -> Acceptance:
    value = secrets.token_hex(16)  # made here, since an admin who has seen the votes could pick a seed that passes
    shuffled = sorted(pool.free, key=lambda each: hashlib.sha256(f"{value}:{each.public_id}".encode()).digest())
    paired = [each for each in shuffled if each.pk in pool.partners]
    paired = paired[: pool.criteria.compare.pairs] if pool.criteria.compare else []
    order = _with_partners(shuffled, paired, [pool.partners[each.pk] for each in paired])
    items = list(_items(pool, shuffled, paired))
    taken = {item.encounter_id for item in items}
    members = [each for each in order if each.pk in taken]
    now = timezone.now()
    terms = _terms(pool, members, value, now)
    ids = [str(each.public_id) for each in order]
    test = pool.study.acceptances.create(
        number=pool.study.acceptances.count() + 1,
        doctor=pool.doctor,
        terms=terms,
        reading_order=ids,
        sha256=hash_of(terms, ids),
        created_by=by,
        created_at=now,
    )
    for item in items:
        item.acceptance = test
    AcceptanceItem.objects.bulk_create(items, batch_size=500)
    _queue(test, [each for each in members if each.state == WorkState.COMPLETE])
    return test


def hash_of(terms: dict[str, Any], reading_order: Sequence[str]) -> str:
    return digest({"terms": terms, "reading_order": list(reading_order)})


def _with_partners(shuffled: list[Member], paired: list[Member], partners: list[Member]) -> list[Member]:
    """A partner comes half the list of pairs away, so the two are far apart and either version is as often first."""
    half = len(paired) // 2
    after = {paired[(number + half) % len(paired)].pk: partner for number, partner in enumerate(partners)}
    order = []
    for member in shuffled:
        order.append(member)
        if member.pk in after:
            order.append(after[member.pk])
    return order


def _items(pool: Pool, shuffled: list[Member], paired: list[Member]) -> Iterator[AcceptanceItem]:
    lists = []
    for each in pool.criteria.criteria:
        own = [member for member in shuffled if pool.applies(each.outcome, member)]
        lists.append((ItemSide.CRITERION, each.outcome, own[: looks_for(each.at_most)[-1].readings]))
    if compare := pool.criteria.compare:
        lists.append((ItemSide.NEW, compare.outcome, paired))
        lists.append((ItemSide.OLD, compare.outcome, [pool.partners[each.pk] for each in paired]))
    for side, outcome, members in lists:
        for rank, member in enumerate(members, 1):
            item = AcceptanceItem(encounter_id=member.pk, side=side, outcome=outcome, rank=rank)
            if member.state == WorkState.FAILED:
                item.state = ItemState.FAILED
                item.found = True
            yield item


def _terms(pool: Pool, members: list[Member], value: str, now: datetime) -> dict[str, Any]:
    criteria, study = pool.criteria, pool.study
    titles = {key: outcome.title for key, outcome in pool.outcomes.items()}
    known = testable_outcomes(study)
    limited = {each.outcome for each in criteria.criteria}
    return {
        "asked": criteria.model_dump(),
        "criteria": [
            each.model_dump()
            | {
                "title": titles[each.outcome],
                "meaning": pool.outcomes[each.outcome].meaning,
                "looks": [[look.readings, look.allowed] for look in looks_for(each.at_most)],
            }
            for each in criteria.criteria
        ],
        "compare": criteria.compare and criteria.compare.model_dump() | {"title": titles[criteria.compare.outcome]},
        "left_out": [known[key].title for key in proposed_limits(known) if key not in limited],
        "depth": depth_for(pool),
        "models": [_model(each) for each in (pool.doctor, pool.earlier) if each],
        "scenarios": _scenarios(members),
        "rubric": {"version": current_rubric(study).version, "sha256": scoring_of(study).rubric.digest},
        "already_taken": len(pool.relevant) - len(pool.free),
        "picked": len(pool.picked),
        "transcripts": transcripts_digest([each.pk for each in members if each.state == WorkState.COMPLETE]),
        "value": value,
        "locked_at": now.isoformat(),
    }


def _model(doctor: Doctor) -> dict[str, Any]:
    return {
        "name": doctor.name,
        "model": doctor.model,
        "settings": doctor.settings and doctor.settings.digest,
        "prompt": doctor.prompt and doctor.prompt.digest,
        "orders": doctor.orders,
    }


def _scenarios(members: list[Member]) -> list[dict[str, Any]]:
    used = Counter(member.cell[:2] for member in members)
    cases = Case.objects.in_bulk({case for _, case in used if case})
    scenarios = [{"name": name, "sha256": cases[case].digest if case else None} for name, case in used]
    return sorted(scenarios, key=lambda each: (each["name"], each["sha256"] or ""))


def transcripts_digest(encounters: Sequence[int]) -> str:
    """Of their words, in any order of the encounters."""
    return digest(sorted(digests_of(encounters).values()))


def _queue(test: Acceptance, members: list[Member]) -> None:
    """Ahead of any sample, and behind earlier tests. `advance` opens their places as they are needed."""
    depth = test.terms["depth"]
    sizes = turn_sizes(each.pk for each in members) if depth == Depth.FOCUSED else {}
    entries = (
        QueueEntry(
            study=test.study,
            encounter_id=member.pk,
            position=-1 / (test.number + place / len(members)),
            wanted=0,
            depth=depth,
            words=sizes[member.pk].focused_words() if sizes else None,
            for_acceptance=True,
        )
        for place, member in enumerate(members)
    )
    QueueEntry.objects.bulk_create(entries, batch_size=500)


@transaction.atomic
def withdraw_test(*, test: Acceptance, by: User | None) -> None:
    """Stop its reading. It stays on record, and every later memo on the model lists it."""
    require_unblinded_admin(test.study, by)
    lock_study(test.study)
    if still_open := open_tests(test.study).filter(pk=test.pk).first():
        _withdraw(still_open, by)


def _withdraw(test: Acceptance, by: User | None) -> None:
    end(test.study, test)
    audit.record("acceptance.withdrawn", f"test {test.number}", by=by, study=test.study)


@transaction.atomic
def set_remarks(*, test: Acceptance, remarks: str, by: User | None) -> None:
    require_unblinded_admin(test.study, by)
    remarks = storable(remarks.strip())
    if len(remarks) > LONGEST_REMARKS:
        raise InputError(
            f"The memo has room for {LONGEST_REMARKS} characters of remarks, and these have {len(remarks):,}."
        )
    if Acceptance.objects.filter(pk=test.pk).exclude(remarks=remarks).update(remarks=remarks):
        audit.record("acceptance.remarked", f"test {test.number}", by=by, study=test.study, new=remarks)
    test.remarks = remarks
