import pytest

from ehrvec.pipeline.disclosure import code, count, exact, figure, share_of, shareable


@pytest.mark.parametrize(
    ("tagged", "shared"),
    [
        (count(0), 0),
        (count(1), "<11"),
        (count(10), "<11"),
        (count(11), 10),
        (count(13), 15),
        (count(500, patients=10), "withheld"),
        (figure(0.71234, 10, 5000), "withheld"),
        (figure(0.71234, 11, 5000), 0.712),
        (figure(0.071234, 100, 5000), 0.071),
        (figure(1.0, 40, 0), 1.0),
        (figure(None, 500), "not estimable"),
        (share_of(count(97), count(100)), "withheld"),
        (share_of(count(3), count(100)), "withheld"),
        (share_of(count(0), count(0)), "not estimable"),
        (code("dx/ICD9CM/042", 10), "withheld"),
        (code("dx/ICD9CM/4019", 11), "dx/ICD9CM/4019"),
    ],
)
def test_what_may_be_shared(tagged, shared):
    assert shareable({"deep": [tagged]}) == {"deep": [shared]}


def test_the_exact_copy_loses_only_the_tags():
    assert exact([count(3), figure(0.71234, 2), code("x", 1)]) == [3, 0.71234, "x"]
