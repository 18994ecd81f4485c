import pytest

from gpucodegen.build.inputs.config import load_target
from gpucodegen.compiler.performance.occupancy import occupancy
from gpucodegen.errors import UserError


@pytest.mark.parametrize(
    ("target", "threads", "registers", "shared_bytes", "expected"),
    [
        ("sm_90", 256, 32, 0, (8, 64, "warps")),
        ("sm_90", 256, 33, 0, (6, 48, "registers")),
        ("sm_90", 32, 16, 0, (32, 32, "workgroups")),
        ("sm_90", 384, 168, 232448, (1, 12, "registers")),
        # 65,536 registers would hold 21 such warps, but each partition holds five.
        ("sm_90", 32, 96, 0, (20, 20, "registers")),
        # The driver's kibibyte decides between these two.
        ("sm_80", 128, 64, 81 * 1024, (2, 8, "shared memory")),
        ("sm_80", 128, 64, 81 * 1024 + 1, (1, 4, "shared memory")),
        ("sm_86", 1024, 32, 0, (1, 32, "warps")),
        ("gfx942", 256, 64, 0, (8, 32, "warps")),
        ("gfx942", 256, 129, 0, (3, 12, "registers")),
        ("gfx942", 256, 257, 0, (1, 4, "registers")),
        ("gfx942", 256, 64, 32769, (1, 4, "shared memory")),
        ("gfx1100", 128, 97, 0, (12, 48, "registers")),
        ("gfx1100", 128, 32, 65536, (2, 8, "shared memory")),
    ],
)
def test_what_fits(target, threads, registers, shared_bytes, expected):
    held = occupancy(load_target(target), threads=threads, registers=registers, shared_bytes=shared_bytes)
    assert (held.workgroups, held.warps, held.limit) == expected


@pytest.mark.parametrize(
    "name", ["sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120", "gfx90a", "gfx942", "gfx950", "gfx1100"]
)
def test_a_targets_largest_workgroup_fits_its_unit(name):
    target = load_target(name)
    largest = {"threads": target.warp_size, "registers": target.max_registers}
    assert occupancy(target, **largest, shared_bytes=target.max_shared_bytes).workgroups >= 1


def test_a_target_that_does_not_describe_its_unit():
    target = load_target("sm_90").model_copy(update={"unit": None})
    with pytest.raises(UserError, match="sm_90 does not describe its `unit`"):
        occupancy(target, threads=32, registers=32, shared_bytes=0)
