from hypothesis import given
from hypothesis import strategies as st

from annotation.reports import plots
from annotation.reports.arrangement import in_two_columns
from annotation.reports.chart import Chart


def chart(key, rows, columns=1, missing=None):
    cells = [[0] * columns] * rows
    return Chart(key, "", "", [], [], plots.heat_map(["a"] * rows, ["b"] * columns, cells, cells), missing)


def keys(charts):
    return [each.key for each in charts]


def test_charts_fill_whichever_column_is_short():
    others = [chart(key, 5) for key in "abcd"]
    many_models = in_two_columns([chart("models", 30), *others], found_height=150, trust_height=500)
    assert (keys(many_models.under_trust), many_models.under_lead) == (["a", "b"], [])
    assert [keys(column) for column in many_models.columns] == [["c"], ["d"]]

    many_cautions = in_two_columns([chart("models", 2), *others], found_height=150, trust_height=800)
    assert (keys(many_cautions.under_lead), many_cautions.under_trust) == (["a"], [])
    assert keys(many_cautions.wide) == ["d"]


@given(
    st.lists(st.tuples(st.integers(1, 30), st.integers(1, 9), st.sampled_from([None, "Why."])), min_size=1, max_size=8),
    st.integers(100, 1500),
)
def test_every_chart_has_one_place_and_no_column_is_empty(shapes, trust_height):
    charts = [chart(str(place), *shape) for place, shape in enumerate(shapes)]
    arranged = in_two_columns(charts, found_height=150, trust_height=trust_height)
    beside = [*arranged.under_lead, *arranged.under_trust, *(each for column in arranged.columns for each in column)]
    assert sorted(keys([arranged.lead, *beside, *arranged.wide, *arranged.missing])) == keys(charts)
    assert all(each.is_narrow and not each.missing for each in beside)
    assert all(arranged.columns)
