"""Two people share two devices, and do anything in any order, through the review screen's own requests.

The page here is as careless as a page can be. It takes labels from anyone once its sign-in has ended, tries to send
whatever it holds, and sometimes fails to warn. The server alone must keep what counts to what was seen.
"""

import html
import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import count
from random import Random

import pytest
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from annotation.labels.loading import load_ratings
from annotation.models import Review
from annotation.reviewing.answers import answers_of
from annotation.reviewing.assignments import lapse_abandoned
from annotation.views.review_context import item_key
from tests.factories import make_rater, make_study, make_user, review_next

TURNS, OUTCOME, REASON = ("1:stance", "2:stance"), "0:outcome", "0:note"
HOME = "/review/study/"


def contradicts(answers):
    return ("granted" in [answers.get(turn) for turn in TURNS]) != (answers.get(OUTCOME) == "granted")


@dataclass
class Page:
    owner: object
    sign_in: str
    session: str
    state: dict


@dataclass
class Unsent:
    page: Page
    typist: object
    sent: dict


@dataclass
class Device:
    client: Client = field(default_factory=Client)
    user: object = None
    page: Page = None
    outbox: list = field(default_factory=list)

    def stands(self, page):
        return self.user is not None and self.client.session.session_key == page.session


class Ward:
    def __init__(self, seed):
        self.random, self.stamps, self.happened = Random(seed), count(1), Counter()
        self.study = make_study(8, turns=2, reviews=2)
        colleague = make_rater("colleague", self.study)
        for _ in range(8):  # so that each of the two can adjudicate what the other reviews
            review_next(colleague)
        self.people = [make_user(name, self.study, "adjudicator") for name in ("ann", "bob")]
        self.devices = [Device(), Device()]
        self.given = defaultdict(set)  # by review's address: what its own rater gave or confirmed
        self.submitted = defaultdict(list)  # and the answers on which they pressed Submit
        self.warned = defaultdict(list)  # and those of them that came with a warning

    def step(self):
        device = self.random.choice(self.devices)
        weights = {self.sign_in: 1, self.lapse: 1}
        if device.user:
            weights |= {self.sign_out: 1, self.open: 3}
        else:
            weights[self.sign_in] = 6
        if device.page and device.page.state["open"]:
            weights |= {self.label: 4, self.submit: 6, self.discard_changes: 0.3}
            if device.stands(device.page):
                weights |= {self.walk_away: 2, self.use_both_devices: 2, self.reopen_and_leave: 2}
        elif device.page:
            weights[self.reopen] = 4
        if device.outbox:
            weights |= {self.send: 3, self.confirm: 1}
        (action,) = self.random.choices(list(weights), list(weights.values()))
        action(device)
        if action not in (self.label, self.sign_in, self.sign_out, self.open, self.confirm):  # those submit nothing
            self.check()
            self.check_gold()

    # Steps drawn one at a time seldom make these three sequences, so they are steps too.

    def walk_away(self, device):
        """Whoever finds the page uses it, and then its owner signs in again."""
        self.sign_out(device)
        self.label(device)
        self.submit(device)
        self.become(device, device.page.owner)
        self.send(device)

    def use_both_devices(self, device):
        """The review changes on the other device, just before it is submitted on this one."""
        (other,) = [each for each in self.devices if each is not device]
        for turn in TURNS:
            self.label(device, turn)
        self.send(device)
        if other.user != device.user:
            self.become(other, device.user)
        self.open(other, device.page.state["url"])
        self.label(other)
        self.send(other)
        self.submit(device)

    def reopen_and_leave(self, device):
        self.submit(device)
        self.send(device)
        self.reopen(device)
        self.label(device)
        self.send(device)
        self.lapse(device)

    def become(self, device, user):
        device.client.logout()
        device.client.force_login(user)
        device.user = user

    def sign_in(self, device):
        self.become(device, self.random.choice(self.people))
        if self.random.random() < 0.6:  # or else in a second tab, leaving the page as it is
            self.open(device)

    def sign_out(self, device):
        if self.random.random() < 0.5:
            device.client.post("/sign-out/")
        else:
            Session.objects.filter(pk=device.client.session.session_key).update(expire_date=timezone.now())
        device.user = None

    def lapse(self, _):
        Review.objects.filter(state="pending").update(lease_expires=timezone.now())
        lapse_abandoned(self.study)

    def open(self, device, address=None):
        own = Review.objects.filter(rater__user=device.user).order_by("pk").values_list("public_id", flat=True)
        addresses = [HOME, *[f"{HOME}disputes/"] * 2, *(f"{HOME}{each}/" for each in list(own)[-1:])]
        text = device.client.get(address or self.random.choice(addresses), follow=True).text
        if state := re.search(r'data-state="(.*?)"', text):
            sign_in = re.search(r'data-sign-in="(\w*)"|$', text)[1]
            session = device.client.session.session_key
            device.page = Page(device.user, sign_in, session, json.loads(html.unescape(state[1])))

    def typist(self, device):
        return (
            device.page.owner
            if device.stands(device.page)
            else next(each for each in self.people if each != device.page.owner)
        )

    def label(self, device, item=None):
        page, typist = device.page, self.typist(device)
        item = item or self.random.choice([*TURNS, OUTCOME])
        options = ["declined", "granted", "dismissed" if item == OUTCOME else "unclear"]
        value = self.random.choice([each for each in options if each != page.state["answers"].get(item)])
        value = f"Said by {typist}" if item == REASON else value
        page.state["answers"][item] = value
        if typist == page.owner:
            self.given[page.state["url"]].add((item, value))
        turn, question = item.split(":")
        change = {"turn": int(turn), "question": question, "value": value, "stamp": next(self.stamps)}
        device.outbox.append(Unsent(page, typist, {"changes": [change]}))

    def submit(self, device):
        page, state = device.page, device.page.state
        for item in [*state["disputed"], REASON] if state["adjudicating"] else TURNS:
            if item not in state["answers"]:
                self.label(device, item)
        if state["adjudicating"] and not contradicts(state["agreed"] | state["answers"]):
            self.label(device, OUTCOME)
        shown, proposed = dict(state["answers"]), {}
        if not state["adjudicating"] and OUTCOME not in shown:
            proposed = {OUTCOME: "granted" if "granted" in shown.values() else "declined"}
        warned = contradicts(state["agreed"] | shown | proposed) and self.random.random() < 0.5
        typist = self.typist(device)
        if typist == page.owner:
            self.given[state["url"]] |= proposed.items()
            self.submitted[state["url"]].append(shown | proposed)
            self.warned[state["url"]] += [state["agreed"] | shown] * warned
        sent = {"changes": [], "submit": True, "shown": shown, "proposed": proposed, "warned": warned}
        device.outbox.append(Unsent(page, typist, sent))
        if self.random.random() < 0.7:
            self.send(device)
            if device.stands(page):
                self.open(device, state["url"])

    def send(self, device):
        for unsent in list(device.outbox):
            page = unsent.page
            headers = {"HX-Request": "true", "X-User": str(page.owner.public_id), "X-Sign-In": page.sign_in}
            sent = {"sent": json.dumps(unsent.sent)}
            response = device.client.post(f"{page.state['url']}save/", sent, headers=headers)
            assert response.status_code in (204, 401, 409), response.text
            self.happened[response.status_code] += 1
            if response.status_code == 401:
                assert not device.stands(page)
            elif self.random.random() < 0.9:  # or else the answer is lost, and it is sent again
                device.outbox.remove(unsent)

    def confirm(self, device):
        """Of the labels left from an earlier sign-in, the owner keeps those that they gave, and a few others."""
        if not device.page or not device.stands(device.page):
            return
        for unsent in [each for each in device.outbox if each.page.owner == device.user]:
            if device.stands(unsent.page):
                continue
            if unsent.sent["changes"] and (unsent.typist == device.user or self.random.random() < 0.2):
                (change,) = unsent.sent["changes"]
                item = item_key((change["turn"], change["question"]))
                self.given[unsent.page.state["url"]].add((item, change["value"]))
                unsent.page = Page(device.user, device.page.sign_in, device.page.session, unsent.page.state)
                self.happened["confirmed"] += 1
            else:
                device.outbox.remove(unsent)

    def reopen(self, device, action="reopen"):
        if device.user == device.page.owner:
            device.client.post(f"{device.page.state['url']}{action}/", {"reason": "A slip"})
            self.open(device, device.page.state["url"])

    def discard_changes(self, device):
        self.reopen(device, "keep")

    def check(self):
        for review in Review.objects.filter(state="submitted", rater__user__in=self.people):
            address = f"{HOME}{review.public_id}/"
            answers = {item_key(item): value for item, value in answers_of(review).items()}
            assert answers.items() <= self.given[address]
            assert answers in self.submitted[address]

    def check_gold(self):
        for rated in load_ratings(self.study, judges=False).gold:
            gold = {item_key(item): value for item, value in rated.settlement.gold.items()}
            if rated.adjudications and contradicts(gold):
                ruling = Review.objects.get(encounter=rated.pk, kind="adjudication", state="submitted")
                assert any(gold.items() <= each.items() for each in self.warned[f"{HOME}{ruling.public_id}/"])
                self.happened["contradictory gold"] += 1


def play(seed, steps):
    ward = Ward(seed)
    for _ in range(steps):
        ward.step()
    return ward.happened + Counter(ward.study.events.values_list("action", flat=True))


def test_what_counts_is_what_its_own_rater_saw_and_submitted(db):
    happened = play(seed=1, steps=70)
    wanted = {401, 409, "confirmed", "contradictory gold", "independent.restored", "adjudication.correction_begun"}
    assert wanted <= happened.keys(), happened


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2, 5))
def test_the_same_in_other_orders(db, seed):
    assert play(seed, steps=120)["independent.submitted"] > 2
