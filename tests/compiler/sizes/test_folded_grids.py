import pytest
from compiled import Compiled
from programs import DYNAMIC, Function
from sized import centred, in_order, negated, product, transposed, verified

from gpucodegen.build.inputs.config import load_target
from gpucodegen.runtime.steps import resolve


@pytest.mark.parametrize(
    ("program", "rows", "target", "is_dynamic"),
    [
        (negated, 250, "sm_90", True),
        (centred, 10, "gfx942", False),
        (centred, 41, "sm_90", True),
        (transposed, 632, "gfx942", False),
        (in_order, 2500, "sm_90", False),
        (product, 1250, "sm_80", False),
        (product, 1250, "gfx942", True),
    ],
)
def test_every_tile_is_computed_once_on_a_chip_with_a_short_x_axis(program, rows, target, is_dynamic):
    short = load_target(target).model_copy(update={"max_grid": (3, 65535, 65535)})
    run = verified(program(DYNAMIC if is_dynamic else rows), short, rows, whole=True)
    assert run.verdict
    assert run.launches[0].grid[1] > 1


def test_a_narrow_block_keeps_to_the_limit_of_the_plans_widest():
    f = Function()
    sums = f.reduce("arith.addf", f.argument((DYNAMIC, 32), "f32"), [1], 0)
    kernel = Compiled(f.returning(sums, f.apply("arith.negf", f.argument((4096,), "f32"))), "gfx942")
    launches = resolve(kernel.plan["functions"][0]["steps"], {"arg0_dim0": 2**30}, kernel.program.folder)
    assert max(launch.grid[1] for launch in launches) > 1


def test_a_static_grid_that_fits_is_left_alone():
    assert Compiled(negated(2**20), "gfx942").dispatches[0]["grid"][1:] == [1, 1]
