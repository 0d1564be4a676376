"""What the study's other pages say while a test is read, and what the memo says of the team."""

import pytest

from annotation.acceptance.memo import Memo
from annotation.discussion.hard_cases import join_discussion
from annotation.labels.unblinding import note_unblinded
from annotation.reviewing.actions import skip_review, submit_review
from annotation.reviewing.team import set_member
from tests.annotation.acceptance.steps import lock, read, study_of, take
from tests.annotation.discussion import steps as pages
from tests.annotation.revising.steps import adding, change, question
from tests.factories import give, make_rater, make_user

pytestmark = pytest.mark.django_db


def test_a_follow_up_does_not_make_the_memo_say_that_a_reader_knew_the_count():
    study = study_of(15)
    test, ann, lead = lock(study), make_rater("ann", study), make_rater("lead", study, "admin")
    case = pages.ask(read(take(ann)))
    read(take(lead))
    join_discussion(case=case, by=ann.user)
    note_unblinded(study=study, by=lead.user)
    change(study, adding(question("kind")))
    for rater in (ann, lead):
        follow_up = take(rater)
        give(follow_up, {(0, "kind"): "yes"})
        submit_review(review=follow_up, by=rater.user, warned=True)
    assert [each.saw_status for each in Memo(test).readers] == [0, 0]
    assert Memo(test).is_blind


def test_home_and_team_say_that_a_test_is_being_read_and_give_no_total():
    study = study_of(15)
    lead, ann = make_user("lead", study, "admin", is_physician=True), make_rater("ann", study)
    test = lock(study)
    read(take(ann))
    home, team = pages.read(lead, "/"), pages.read(lead, "/studies/study/team/")
    assert "1 physician review given so far" in home
    assert "Start reviewing" in home
    assert "An acceptance test is being read" in team
    assert "Draw a sample" not in team
    assert "Up to 4.0 hours of your share" in pages.read(ann.user, "/")
    while review := take(ann):
        read(review)
    assert Memo(test).headline == "Pass"
    assert "6 of 6 physician reviews given" in pages.read(lead, "/")
    assert "acceptance test is being read" not in pages.read(lead, "/studies/study/team/")


def test_replacing_a_physician_turns_no_skip_into_a_fault():
    study = study_of(15)
    lead, ann, bob = make_user("lead", study, "admin"), make_rater("ann", study), make_rater("bob", study)
    note_unblinded(study=study, by=lead)
    test, page, stuck = lock(study), "/studies/study/acceptance/1/", "Every active reviewer has skipped 1 transcript"
    skip_review(review=take(ann), reason="Outside my field", by=ann.user)
    assert stuck not in pages.read(lead, page)
    set_member(study=study, user=bob.user, role="reviewer", is_active=False, by=None)
    while review := take(ann):
        read(review)
    assert Memo(test).criteria[0]["count"] == "0 of 0"
    assert stuck in pages.read(lead, page)
    cat = make_rater("cat", study)
    assert stuck not in pages.read(lead, page)
    read(take(cat))
    assert (Memo(test).headline, Memo(test).criteria[0]["count"]) == ("Pass", "0 of 6")


def test_the_judges_page_tells_a_committee_that_it_needs_none():
    study = study_of(2)
    lead = make_user("lead", study, "admin")
    note_unblinded(study=study, by=lead)
    assert "An acceptance test of one model needs no judges" in pages.read(lead, "/studies/study/judges/")


def test_an_admin_is_not_told_to_review_before_there_is_a_test_to_read_for():
    lead = make_user("lead", study_of(2), "admin")
    assert "Review first" in pages.read(lead, "/studies/study/")
    gate = pages.read(lead, "/studies/study/acceptance/")
    assert "leave the reading to colleagues" in gate
    assert "Review first" not in gate


def test_results_lead_to_the_verdict_and_blame_no_scenario_for_the_lack_of_judges():
    study = study_of(15, twins=2)
    lead, ann = make_user("lead", study, "admin"), make_rater("ann", study)
    note_unblinded(study=study, by=lead)
    lock(study)
    while review := take(ann):
        read(review)
    results = pages.read(lead, "/studies/study/")
    assert "Acceptance test 1, of vendor: Pass" in results
    assert "needs scenarios" not in results
