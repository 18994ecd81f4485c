import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpucodegen.compiler.frontend.graph.iota import iota_of
from gpucodegen.compiler.symbolic.index import Index


def entries(iota, count):
    return [iota.at(Index.of(position)).constant for position in range(count)]


@settings(max_examples=24)
@given(st.lists(st.tuples(st.integers(1, 5), st.integers(-9, 9)), min_size=1, max_size=3), st.integers(-5, 5))
def test_the_indices_of_any_strided_view_are_an_iota(sides, start):
    shape, strides = zip(*sides, strict=True)
    table = (np.tensordot(strides, np.indices(shape), 1) + start).astype("<i8").ravel()
    assert entries(iota_of(table.tobytes()), len(table)) == table.tolist()


@pytest.mark.parametrize("table", [[0, 1, 2, 4], [0, 1, 0, 1, 0], [3, 1, 4, 1, 5, 9], [0, 2**62], []])
def test_other_tables_stay_in_memory(table):
    assert iota_of(np.array(table, "<i8").tobytes()) is None
