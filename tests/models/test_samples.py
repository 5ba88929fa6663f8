from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from ehrvec.models.samples import Samples

THREE = Samples(csr_array([[1, 0], [2, 0], [0, 0], [0, 3], [4, 5], [0, 0]]), np.array([[10], [20], [30]]), 2)


def test_take_keeps_each_samples_windows_together():
    taken = THREE.take([2, 0])
    assert taken.windows.toarray().tolist() == [[4, 5], [0, 0], [1, 0], [2, 0]]
    assert taken.static.tolist() == [[30], [10]]


def test_take_accepts_a_mask_or_nothing():
    assert THREE.take(np.array([False, True, False])).windows.toarray().tolist() == [[0, 0], [0, 3]]
    assert len(THREE.take([])) == 0


def test_each_stored_entry_is_one_distinct_code():
    untidy = csr_array((np.float32([1, 0, 2]), [1, 0, 1], [0, 3]), shape=(1, 2))
    windows = Samples(untidy, np.zeros((1, 0)), 1).windows
    assert (windows.indices.tolist(), windows.data.tolist()) == ([1], [3])
    assert untidy.nnz == 3


def test_windows_and_static_features_must_be_of_the_same_samples():
    with pytest.raises(ValueError, match="window_count"):
        Samples(THREE.windows, THREE.static, 4)


def test_counts_of_care_go_with_their_samples():
    assert replace(THREE, utilisation=[[1], [2], [3]]).take([2, 0]).utilisation.tolist() == [[3], [1]]
    with pytest.raises(ValueError, match="a row for each of 3"):
        replace(THREE, utilisation=[[1], [2]])
