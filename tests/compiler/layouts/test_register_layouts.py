"""The notation of layouts, and the pictures in their docstrings."""

import re

import pytest

from gpucodegen.compiler.layouts import layout as layouts
from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS
from gpucodegen.compiler.layouts.layout import Layout, coalesced
from gpucodegen.compiler.symbolic.index import Index


def holders(layout):
    """The thread and the register of each element."""
    return {
        tuple(index.offset for index in point): (thread, register)
        for thread in range(layout.thread_count)
        for register, point in enumerate(point for run in layout.runs(Index.of(thread)) for point in run)
    }


def test_the_modules_picture_is_of_its_notation():
    held = holders(Layout.parse(re.search("threads: .*", layouts.__doc__)[0], 2))
    drawn = re.findall(r"\d\.\d", layouts.__doc__)
    assert drawn == ["{}.{}".format(*held[row, column]) for row in range(4) for column in range(8)]


def test_threads_across_deals_a_row_cyclically():
    held = holders(coalesced([2, 8], threads=4, width=2, across=2))
    assert [held[1, column][0] for column in range(8)] == [2, 2, 3, 3, 2, 2, 3, 3]


@pytest.mark.parametrize("instruction", INSTRUCTIONS.values(), ids=INSTRUCTIONS)
def test_an_accumulator_holds_each_element_once_and_reads_back(instruction):
    layout = instruction.accumulator((64, 64), (1, 2))
    assert layout.misfit((64, 64), 2 * instruction.lanes) is None
    assert Layout.parse(str(layout), 2) == layout
    assert layout.thread_count * len(set(layout.offsets())) == 64 * 64
