import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ehrvec.pipeline.disclosure import code, count, exact, figure, interval, public, row, share_of, shareable
from ehrvec.pipeline.features.fitted_features import Scaling


@pytest.mark.parametrize(
    ("tagged", "shared"),
    [
        (count(0), "<11"),
        (count(1), "<11"),
        (count(10), "<11"),
        (count(11), 15),
        (count(17), 15),
        (count(18), 20),
        (count(500, patients=10), "withheld"),
        (figure(0.71234, 10, 5000), "withheld"),
        (figure(0.71234, 11, 5000), 0.712),
        (figure(0.71234, 11, 999), 0.71),
        (figure(0.71234, 11, 99), 0.7),
        (figure(0.071234, 11, 99), 0.07),
        (figure(1.0, 40, 0), "withheld"),
        (figure(None, 500), "not estimable"),
        (figure(None, 500, 0), "withheld"),
        (share_of(count(97), count(101)), 0.95),
        (share_of(count(12), count(100)), "withheld"),
        (share_of(count(3), count(100)), "withheld"),
        (share_of(count(0), count(0)), "withheld"),
        (code("dx/ICD9CM/042", 10), "withheld"),
        (code("dx/ICD9CM/4019", 11), "dx/ICD9CM/4019"),
        (public({"seed": 3}), {"seed": 3}),
    ],
)
def test_what_may_be_shared(tagged, shared):
    assert shareable({"deep": [tagged]}) == {"deep": [shared]}


@pytest.mark.parametrize("untagged", [3, 0.25, np.int64(3), np.float32(0.25), np.array([3]), {3}])
def test_an_untagged_number_is_refused(untagged):
    with pytest.raises(TypeError, match="untagged"):
        shareable({"deep": [untagged]})


def test_a_row_of_few_patients_is_left_out_as_if_there_were_none():
    tree = {"listed": [row({"name": "a"}, 11), row({"name": "b"}, 10)], "named": row({"name": "c"}, 1)}
    assert shareable(tree) == {"listed": [{"name": "a"}]}
    assert exact(tree) == {"listed": [{"name": "a"}, {"name": "b"}], "named": {"name": "c"}}


@given(st.integers(3, 500), st.integers(0, 500), st.integers(-2, 2), st.integers(-2, 2))
def test_a_share_says_no_more_than_its_rounded_counts(fives, more, part_off, whole_off):
    part, whole = 5 * fives, 5 * (fives + more)
    assert shareable(share_of(count(part + part_off), count(whole + whole_off))) == round(part / whole, 3)


def test_the_exact_copy_loses_only_the_tags():
    assert exact([count(3), figure(0.71234, 2), code("x", 1)]) == [3, 0.71234, "x"]


def test_a_rounded_figure_is_shown_with_its_own_digits():
    assert interval({"value": 0.7, "low": 0.62, "high": 0.8}) == "0.70 (0.62 to 0.80)"
    assert interval({"value": 0.7, "low": 0.6234, "high": 0.8}) == "0.700 (0.623 to 0.800)"


def test_the_scaling_is_the_same_for_any_small_number_with_a_prior_stay():
    scalings = [
        Scaling.fit(pa.table({"age": np.arange(60), "sex": ["F", "M"] * 30, "prior_stay": np.arange(60) < few}), ())
        for few in range(11)
    ]
    assert all(scaling == scalings[0] for scaling in scalings)
