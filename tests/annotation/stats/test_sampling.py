from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.stats.sampling import Candidate, Draw, draw
from tests.annotation.stats.helpers import is_plain, quick

RUNS = 1500


def fresh(count, *, start=0, counts=True):
    return [Candidate(start + index, index % 4, counts, 0.0, False) for index in range(count)]


def after(candidates, size, seed=0):
    result = draw(candidates, size=size, seed=seed)
    assert not {each.id for each in candidates if each.drawn} & set(result.chosen)
    return [
        replace(each, probability=result.probability, drawn=each.drawn or each.id in result.chosen)
        for each in candidates
    ]


def first_draw(seed):
    return after(fresh(14) + fresh(6, start=50, counts=False), 4, seed)


@quick
@given(
    st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=1, max_size=60), st.integers(0, 70), st.integers()
)
def test_a_first_draw_has_the_exact_size_in_any_order(rows, size, seed):
    candidates = [Candidate(index, stratum, counts, 0.0, False) for index, (stratum, counts) in enumerate(rows)]
    counting = {each.id for each in candidates if each.counts} or set(range(len(rows)))
    result = draw(candidates, size=size, seed=seed)
    assert is_plain(result)
    assert len(counting & set(result.chosen)) == min(size, len(counting))
    assert result.probability == min(1, size / len(counting))
    assert result == draw(candidates[::-1], size=size, seed=seed)


@pytest.mark.parametrize(
    ("history", "probability"),
    [
        (first_draw, 4 / 14),
        (lambda seed: after(first_draw(seed), 9, seed), 9 / 14),
        (lambda seed: after(first_draw(seed) + fresh(7, start=100), 4, seed), 4 / 14),
        (lambda seed: after(first_draw(seed) + fresh(7, start=100), 10, seed), 10 / 21),
    ],
    ids=["first draw", "larger draw", "late arrivals", "late arrivals and a larger draw"],
)
def test_every_encounter_has_the_stated_probability(history, probability):
    runs = [history(seed) for seed in range(RUNS)]
    assert {each.probability for each in runs[0]} == {probability}
    frequencies = np.mean([[each.drawn for each in run] for run in runs], axis=0)
    assert frequencies == pytest.approx(probability, abs=4 * np.sqrt(probability * (1 - probability) / RUNS))


def test_every_stratum_gets_its_share():
    for seed in range(20):
        strata = [each.stratum for each in after(fresh(80), 12, seed) if each.drawn]
        assert np.bincount(strata).tolist() == [3, 3, 3, 3]


def test_a_top_up_reaches_the_total():
    for seed in range(20):
        assert sum(each.drawn for each in after(after(fresh(75), 15, seed), 26, seed)) == 26


def test_a_sample_never_shrinks():
    sampled = after(fresh(75), 15)
    assert draw(sampled, size=15, seed=1) == draw(sampled, size=5, seed=1) == Draw(0.2, ())
    assert draw(after(sampled, 75), size=100, seed=1) == Draw(1.0, ())


def test_no_candidates():
    assert draw([], size=15, seed=0) == Draw(0.0, ())


@pytest.mark.parametrize(
    ("candidates", "size", "message"),
    [
        (fresh(2), -1, "negative"),
        (fresh(2) * 2, 1, "id of its own"),
        ([Candidate(1, 0, True, 1.5, False)], 1, "between"),
    ],
)
def test_bad_input_is_refused(candidates, size, message):
    with pytest.raises(ValueError, match=message):
        draw(candidates, size=size, seed=0)
