import pytest

from gpucodegen.compiler.symbolic.conditions import choose, less, maximum, minimum, within
from gpucodegen.compiler.symbolic.division import ceildiv, mod
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.parsing import parse_size
from gpucodegen.compiler.symbolic.shapes import size_variable

A, B = size_variable("s0").index, size_variable("s1").index


@pytest.mark.parametrize(
    "size",
    [
        Index.of(7),
        ceildiv(A * B, 256) * 3,
        5 - A,
        -A,
        minimum(A, B) + maximum(A, mod(B, 3)),
        within(A - 2, B),
    ],
    ids=str,
)
def test_a_size_reads_back_as_it_was_written(size):
    assert parse_size(size.as_size(), {"s0": A, "s1": B}) == size


def test_a_choice_reads_back_with_its_values():
    text = choose(less(A, B), A * 2, B).as_size()
    values = [parse_size(text, {"s0": Index.of(a), "s1": Index.of(4)}) for a in (3, 4)]
    assert values == [6, 4]
