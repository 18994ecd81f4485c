"""Each tensor has over 2^32 elements. The sample includes the last tile, and inputs cost no memory."""

import numpy as np
import pytest
from compiled import VENDORS, Compiled
from programs import DYNAMIC, Function
from sized import (
    attending,
    centred,
    convolved,
    in_order,
    negated,
    padded,
    product,
    summed,
    transposed,
    verified,
)

from gpucodegen.emulator.device import EmulatedDevice
from gpucodegen.runtime.steps import resolve
from gpucodegen.verify.memory import sparse_zeros

ROWS = 2**26 + 3


@pytest.mark.long
@pytest.mark.parametrize(
    ("source", "target", "rows", "pipeline"),
    [
        (negated(DYNAMIC, 1), "gfx942", 2**34 + 5, "vectorize"),
        (padded(ROWS), "sm_90", ROWS, "vectorize"),
        (transposed(ROWS + 1), "gfx942", ROWS + 1, "transpose"),
        (centred(DYNAMIC), "gfx942", 2**22 + 3, "warp_reduction"),
        (summed(ROWS), "sm_90", ROWS, "warp_reduction"),
        (in_order(2**31 + 5), "gfx942", 2**31 + 5, "distribute"),
        (product(DYNAMIC), "gfx942", ROWS, "vector_distribute"),
        (product(DYNAMIC), "sm_80", ROWS, "matmul_mma_sync"),
        (product(DYNAMIC, "f32", 8, 8), "sm_90", 2**29 + 3, "matmul_simt"),
        (convolved(2**22 + 3), "gfx942", 2**22 + 3, "tile_and_fuse"),
        (attending(2**23 + 3), "sm_80", 2**23 + 3, "vector_distribute"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_offsets_take_64_bits(source, target, rows, pipeline):
    run = verified(source, target, rows)
    assert run.verdict
    assert set(run.pipelines) == {pipeline}


def test_a_tensor_map_reaches_past_32_bits():
    run = verified(product(DYNAMIC), "sm_90", ROWS)
    assert run.verdict
    assert run.pipelines == ["matmul_wgmma"]


@pytest.mark.parametrize("target", VENDORS)
def test_32_bit_positions_gather_from_a_huge_table(target):
    f = Function()
    table, positions = f.argument((ROWS, 64), "i8"), f.argument((3,), "i32")
    body = f"""%row = arith.index_cast %x0 : i32 to index
        %last = arith.constant 63 : index
        %y = tensor.extract {table}[%row, %last] : {table.type}
        linalg.yield %y : i8"""
    kernel = Compiled(f.returning(f.generic("i->i", [positions], body, (0, "i8"))), target)
    contents, rows = sparse_zeros((ROWS, 64), np.int8), np.int32([ROWS - 1, 2**25, 7])
    contents[rows, 63] = 1, 2, 3
    device = EmulatedDevice(kernel.files["kernel.ll"].decode(), target)
    (launch,) = resolve(kernel.plan["functions"][0]["steps"], {}, kernel.program.folder)
    arrays = {"arg0": contents, "arg1": rows, "out0": np.zeros(3, np.int8), "status": np.int32([0])}
    device.bind(
        launch.dispatch, launch.grid, [device.adopt(name, arrays[name]) for name in launch.buffers], []
    )()
    assert arrays["out0"].tolist() == [1, 2, 3] and not arrays["status"].any()
