import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ehrvec.models.embedding.neighbours import nearest, neighbour_overlap, same_group_share
from ehrvec.models.embedding.search import CosineIndex, unit_rows


@given(seed=st.integers(0, 10**6), rows=st.integers(1, 60), top=st.integers(1, 12))
def test_search_equals_a_plain_loop(seed, rows, top):
    generator = np.random.default_rng(seed)
    # Few distinct vectors, so that there are ties.
    units = unit_rows(generator.normal(size=(6, 5))[generator.integers(6, size=rows)])
    owners = generator.permutation(10)[np.sort(generator.integers(10, size=rows))] - 5
    queries, askers = generator.normal(size=(3, 5)).astype(np.float32), [int(owners[0]), None, 99]
    found = CosineIndex(np.array_split(units, 3), owners).search(queries, top, askers)
    for query, asker, hits in zip(unit_rows(queries), askers, found, strict=True):
        cosines, best = [sum(map(float, unit * query)) for unit in units], {}
        for row in sorted(range(rows), key=lambda row: (-cosines[row], owners[row], row)):
            if owners[row] != asker:
                best.setdefault(owners[row], row)
        assert hits.rows.tolist() == list(best.values())[:top]
        assert hits.scores == pytest.approx([cosines[row] for row in hits.rows], abs=1e-4)


def test_nearest_leaves_out_the_code_itself_and_codes_without_a_vector():
    vectors = np.array([[1, 0], [0, 0], [0, 1], [3, 3], [-1, 0]], np.float32)
    assert nearest(vectors, 0)[0].tolist() == [3, 2, 4]
    assert nearest(vectors, 0, np.array([1, 1, 1, 0, 1], bool))[1].tolist() == [0, -1]


def test_the_same_group_test_is_at_chance_for_noise_and_whole_for_clusters():
    generator, groups = np.random.default_rng(0), np.arange(600) // 10
    noise = generator.normal(size=(600, 30)).astype(np.float32)
    clustered = 0.1 * noise + generator.normal(size=(60, 30)).astype(np.float32)[groups]
    assert same_group_share(noise, groups) == (pytest.approx(0.05, abs=0.015), 2700)
    assert same_group_share(clustered, groups)[0] == 1
    assert same_group_share(noise, np.arange(600)) == (None, 0)
    rotated = clustered @ np.linalg.qr(noise[:30])[0]
    assert neighbour_overlap(clustered, rotated, 9) == 1
    assert neighbour_overlap(clustered, noise, 9) < 0.1
