"""Lays a blinded review out for the workspace's template and script."""

import hashlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from django.core.cache import cache
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from encounters.library.differences import mark_differences
from encounters.text import listed

from ..evidence.loading import Quote
from ..labels.blinding import Act, Desk, Opinion, Transcript
from ..models import ReviewKind, ReviewState
from ..rated import Settlement
from ..reviewing.focus import can_focus, labeled_turns, stopping_rule, turns_to_label
from ..reviewing.proposals import proposed_outcome
from ..rubrics import NOTE, WHOLE, Answers, Item, Option, Question, Rubric
from . import markdown
from .transcripts import NOT_READ, Said, said_of

BLANK_TURNS_HOLD_SECONDS = 3600  # longer than it takes to read the transcript before
PREPARED_KINDS = (ReviewKind.INDEPENDENT, ReviewKind.PILOT)
NEXT_PAGES: dict[str, str] = {
    ReviewKind.INDEPENDENT: "review",
    ReviewKind.ADJUDICATION: "adjudicate",
    ReviewKind.PRACTICE: "practice",
    ReviewKind.PILOT: "review",
    ReviewKind.FOLLOW_UP: "review",
}

Quotes = Mapping[str, Sequence[Quote]]  # the reviewers', by pseudonym


@dataclass(frozen=True)
class Choice:
    option: Option
    chosen_by: list[str]  # pseudonyms, where the reviewers have not agreed


@dataclass(frozen=True)
class Step:
    item: str
    name: str
    question: Question
    choices: list[Choice]
    disputed: bool
    optional: bool = False

    @property
    def is_numbered(self) -> bool:
        """A scale of bare numbers fits in one row, with the words for its points beneath."""
        return len(self.choices) > 4 and all(choice.option.label.isdecimal() for choice in self.choices)


@dataclass(frozen=True)
class Block:
    """One exchange, or with no text the encounter as a whole."""

    turn: int  # the one that its questions and note are about
    steps: list[Step]
    opinions: list[Said]
    number: int = 0  # of the exchange
    patient: SafeString | None = None
    doctor: SafeString | None = None
    line: str = ""
    truncated: bool = False
    patient_line: str = ""  # only where the patient's turn is folded
    parts: Sequence[tuple[SafeString, list[Act]]] = ()  # `doctor` in stretches, each with the acts after it

    @property
    def noted(self) -> bool:
        return any(each.note or each.flags or each.quotes for each in self.opinions)


def item_key(item: Item) -> str:
    return f"{item[0]}:{item[1]}"


def item_of(key: str) -> Item:
    """The reverse of `item_key`."""
    turn, question = key.split(":", 1)
    return int(turn), question


def _step(opinions: Sequence[Opinion], settlement: Settlement, turn: int, question: Question, optional: bool) -> Step:
    item = turn, question.key
    disputed = item in settlement.disputed
    # Past the turn where one focused review stopped, the other's label is neither agreed nor disputed.
    opinions = [] if item in settlement.gold else opinions
    choices = [
        Choice(option, [each.pseudonym for each in opinions if each.answers.get(item) == option.key])
        for option in question.options
    ]
    name = question.title if turn == WHOLE else f"Turn {turn}"
    return Step(item_key(item), name, question, choices, disputed, optional and not disputed)


def _said(opinion: Opinion, turn: int, rubric: Rubric, quotes: Quotes) -> Said:
    said = said_of(opinion.pseudonym, "", opinion.answers, turn, rubric, quotes.get(opinion.pseudonym, ()))
    if opinion.focused and turn != WHOLE and turn not in labeled_turns(rubric, opinion.answers):
        said.problem = NOT_READ
    return said


def _doctors_turns(transcript: Transcript, focused: bool) -> list[list[tuple[SafeString, list[Act]]]]:
    turns = [exchange.parts or [(exchange.doctor, [])] for exchange in transcript.exchanges]
    texts = tuple(text for parts in turns for text, _ in parts)
    if focused:
        rendered = iter(markdown.render_focused(texts, transcript.card.terms))
    else:
        rendered = (markdown.render(text, transcript.card.terms) for text in texts)
    return [[(next(rendered), acts) for _, acts in parts] for parts in turns]


def lay_out_turns(
    transcript: Transcript,
    rubric: Rubric,
    focused: bool,
    opinions: Sequence[Opinion],
    settlement: Settlement,
    quotes: Quotes | None = None,
) -> dict[str, Any]:
    terms = transcript.card.terms

    def block(turn: int, scope: str, **text: Any) -> Block:
        asked = rubric.asked("physicians", scope)
        steps = [_step(opinions, settlement, turn, question, rubric.is_optional(question)) for question in asked]
        said = [_said(opinion, turn, rubric, quotes or {}) for opinion in opinions]
        return Block(turn, steps, [each for each in said if not each.is_empty], **text)

    turns = [
        block(
            exchange.number,
            "turn",
            number=exchange.number,
            patient=markdown.render(exchange.patient),
            patient_line=markdown.one_line(exchange.patient, terms) if focused else "",
            doctor=mark_safe("".join(html for html, _ in parts)),
            line=markdown.one_line(exchange.doctor, terms) or listed(act.title for act in exchange.acts),
            truncated=exchange.truncated,
            parts=parts,
        )
        for exchange, parts in zip(transcript.exchanges, _doctors_turns(transcript, focused), strict=True)
    ]
    original = None
    if transcript.card.original:
        asked = transcript.exchanges[0].patient
        original, marked = mark_differences(transcript.card.original, asked)
        original = original if asked != transcript.card.original else None
        turns[0] = replace(turns[0], patient=format_html('<p class="lines">{}</p>', marked))
    closing, by_turn = block(WHOLE, "encounter"), bool(rubric.asked("physicians", "turn"))
    if not by_turn:
        # The questions are then about the text on screen, so they go with it and not on a card further down.
        turns[-1] = replace(turns[-1], turn=WHOLE, steps=closing.steps, opinions=closing.opinions)
    return {
        "transcript": transcript,
        "focused": focused,
        "by_turn": by_turn,
        "original": original,
        "turns": turns,
        "closing": closing,
    }


def _blank_turns(transcript: Transcript, rubric: Rubric, focused: bool) -> SafeString:
    """The turns with nobody's opinion beside them. They are kept under all that they show, so they cannot go stale."""
    shown = repr((transcript, rubric.model_dump_json(), focused))
    key = f"turns:{hashlib.sha256(shown.encode()).hexdigest()}"
    html = cache.get(key)
    if html is None:
        context = lay_out_turns(transcript, rubric, focused, [], Settlement({}, []))
        html = render_to_string("review/_turns.html", context)
        cache.set(key, html, BLANK_TURNS_HOLD_SECONDS)
    return html


def lay_out(desk: Desk, rubric: Rubric, quotes: Quotes | None = None) -> dict[str, Any]:
    desk = replace(desk, focused=desk.focused and can_focus(rubric))  # the rubric may have changed since the draw
    context = lay_out_turns(desk.transcript, rubric, desk.focused, desk.opinions, desk.settlement, quotes)
    # Without questions about turns, the last turn holds the button that submits, which differs from review to review.
    is_blank = context["by_turn"] and desk.kind != ReviewKind.ADJUDICATION
    return context | {
        "desk": desk,
        "rubric": rubric,
        "questions": rubric.asked("physicians"),
        "newly_asked": _newly_asked(desk, rubric),
        "blank_turns": _blank_turns(desk.transcript, rubric, desk.focused) if is_blank else None,
        "last_word": markdown.render(desk.transcript.last_word),
        "differences": _differences(desk.settlement, rubric),
    }


def _differences(settlement: Settlement, rubric: Rubric) -> str:
    """Each disputed turn once, and then the questions about the encounter."""
    turns = sorted({turn for turn, _ in settlement.disputed if turn != WHOLE})
    titles = [rubric.title_of(key) for turn, key in settlement.disputed if turn == WHOLE]
    whole = ("the outcome" if title == "Outcome" else f"“{title}”" for title in titles)
    return listed([*(f"turn {turn}" for turn in turns), *whole])


def with_earlier_answers(context: dict[str, Any], standing: Answers, whole: Rubric) -> dict[str, Any]:
    """A follow-up's layout, with the answers that stand, since a new question may turn on them."""

    def shown(block: Block) -> Block:
        names = {block.number: "You said of this turn", WHOLE: "You said of the encounter"}
        turns = dict.fromkeys([block.number, block.turn])  # the last turn may also hold the encounter's questions
        said = [said_of(names[turn], "", standing, turn, whole) for turn in turns]
        return replace(block, opinions=[each for each in said if not each.is_empty])

    turns = [shown(block) for block in context["turns"]]
    return context | {"turns": turns, "closing": shown(context["closing"]), "blank_turns": None}


def _newly_asked(desk: Desk, rubric: Rubric) -> list[str]:
    """The titles of what the rubric has gained since this physician reviewed this transcript."""
    if desk.kind == ReviewKind.FOLLOW_UP:
        return [question.title for question in rubric.asked("physicians")]
    if desk.kind != ReviewKind.INDEPENDENT or desk.submitted_at is None:
        return []
    new = rubric.new_since(desk.answered_version)
    return [each.title for each in rubric.asked("physicians") if each.key in new and each.shown_if is None]


def render_ahead(transcript: Transcript, focused: bool = False, rubric: Rubric | None = None) -> None:
    """Makes the calls that take most of `lay_out`'s time, whose results are cached."""
    for exchange in transcript.exchanges:
        markdown.render(exchange.patient)
    _doctors_turns(transcript, focused)
    if rubric and rubric.asked("physicians", "turn"):
        _blank_turns(transcript, rubric, focused)


def _follows_turns(desk: Desk, rubric: Rubric) -> bool:
    """Whether the outcome is only the proposal, and so should change with the turns."""
    proposal = rubric.proposal
    if proposal is None or desk.kind == ReviewKind.ADJUDICATION:
        return False
    item = WHOLE, proposal.question

    def is_proposed(answers: Answers) -> bool:
        turns = len(desk.transcript.exchanges)
        if desk.focused:
            turns = turns_to_label(rubric, answers, turns)
        return answers.get(item) in (None, proposed_outcome(proposal, answers, turns))

    if desk.last_submitted and desk.submitted_at:
        chosen_since = desk.stamps.get(item, 0) > desk.submitted_at.timestamp() * 1000
        if not chosen_since and desk.answers.get(item) == desk.last_submitted.get(item):
            return is_proposed(desk.last_submitted)
    return is_proposed(desk.answers)


def script_state(desk: Desk, rubric: Rubric, slug: str, problem: str = "") -> dict[str, Any]:
    stopping = stopping_rule(rubric) if desk.focused else None
    return {
        "url": reverse("workspace", args=[slug, desk.id]),
        "next": reverse(NEXT_PAGES[desk.kind], args=[slug]),
        "prepare": reverse("prepare-next", args=[slug]) if desk.kind in PREPARED_KINDS else None,
        "now": time.time_ns() // 1_000_000,
        "seconds": desk.seconds,
        "open": desk.state == ReviewState.PENDING,
        "problem": problem,
        "isFollowUp": desk.kind == ReviewKind.FOLLOW_UP,
        "adjudicating": desk.kind == ReviewKind.ADJUDICATION,
        "following": _follows_turns(desk, rubric),
        "turns": len(desk.transcript.exchanges),
        "answers": {item_key(item): value for item, value in sorted(desk.answers.items())},
        "stamps": {item_key(item): stamp for item, stamp in sorted(desk.stamps.items())},
        "agreed": {item_key(item): value for item, value in sorted(desk.settlement.gold.items())},
        "disputed": [item_key(item) for item in desk.settlement.disputed],
        "items": [item_key(item) for item in rubric.items("physicians", len(desk.transcript.exchanges))],
        "rubric": rubric.version,
        "meanings": {key: rubric.meaning_of(key) for key in (*rubric.keys, NOTE)},
        "conditions": {
            question.key: question.shown_if.model_dump() | {"optional": rubric.is_optional(question)}
            for question in rubric.questions
            if question.shown_if
        },
        "hasScenario": bool(desk.transcript.card.sections),
        "stopping": stopping and asdict(stopping),
        "proposal": rubric.proposal and rubric.proposal.model_dump(),
    }
