"""Any layout that a user puts on any tile gives the same results, or is refused."""

from random import Random

import pytest

from fuzz.edits.judge import judge
from fuzz.edits.mutate import plain
from fuzz.edits.subjects import SUBJECTS, built
from gpucodegen.compiler.analysis.dispatch import dispatches_of
from gpucodegen.compiler.ir.module import parsed, printed
from gpucodegen.compiler.ir.walk import ops_in
from gpucodegen.compiler.layouts.layout import Digit, Layout
from gpucodegen.compiler.transforms.distribute.layout.attribute import described_tiles, put_layouts


def any_layout(shape, threads, random):
    """Each bit of a position goes to a bit of the thread's number or of the register's."""
    bits = [Digit(2, dim, 1 << bit) for dim, size in enumerate(shape) for bit in range(size.bit_length() - 1)]
    count = threads.bit_length() - 1
    random.shuffle(bits)
    registers, of_threads = bits[count:], bits[:count] + [Digit(2, None)] * (count - len(bits))
    random.shuffle(of_threads)
    return Layout(len(shape), tuple(registers), tuple(of_threads), 1 << random.randint(0, len(registers)))


def with_any_layout(content, random):
    with parsed(content) as module:
        dispatch = dispatches_of(module)[0]
        op = random.choice([op for op in ops_in(dispatch.function) if described_tiles(op)])
        threads = dispatch.config.threads
        put_layouts(op, [any_layout(tile.type.shape, threads, random) for tile in described_tiles(op)])
        return plain(printed(module))


@pytest.mark.long
@pytest.mark.parametrize(
    "name", ["softmax", "cached_rows", "row_sums", "lookup", "transpose", "mma_sync_square", "mfma", "wmma"]
)
def test_a_random_layout_is_honoured_or_refused(name):
    subject, file = SUBJECTS[name], "4-bufferize.mlir"
    texts = (with_any_layout(built(subject)[0][file], Random(seed)) for seed in range(8))
    outcomes = [judge(subject, file, text) for text in texts]
    assert not [each for each in outcomes if each.kind not in ("honoured", "refused") or each.changes_results]
    assert any(each.kind == "honoured" for each in outcomes)
