"""Short rows that the tiling runs as one long row."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opplugin as op


@pytest.mark.parametrize("width", [2, 3, 4, 7])
def test_gather_fills_every_row_of_a_flat_tile(width, tier):
    x = np.arange(600 * width, dtype=np.float32).reshape(600, 1, width)
    assert_array_equal(op.index_select(x, 1, np.zeros(6, np.int64)), x.repeat(6, 1))
