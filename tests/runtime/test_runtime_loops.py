"""The steps of launch.json's format 2, through the drivers."""

import numpy as np
import pytest
from tiny_folders import addition, launch, tensor

from gpucodegen import UserError, load

VALUES = np.arange(40, dtype=np.float32)


def copy(source, target, size="4 * n"):
    return {"kind": "copy", "source": source, "target": target, "offset": 0, "bytes": size}


def multiplication(size="4 * n"):
    """Adds `a` to itself as often as `times` says."""
    body = [launch("add", "a", "sum", "next", sizes=["n"]), copy("next", "sum", size)]
    return addition(
        arguments=[tensor("a", "n"), tensor("times", type="i64")],
        temporaries=[{"buffer": "next", "bytes": "4 * n"}],
        steps=[
            copy("a", "sum"),
            {"kind": "read", "buffer": "times", "name": "count"},
            {"kind": "loop", "counter": "trip", "count": "count", "body": body},
        ],
    )


@pytest.mark.parametrize("times", [0, 3])
def test_copies_keep_their_place_among_the_launches_of_a_loop(gpu, built, times):
    program = load(built(multiplication(), format=2), on="gpu")
    np.testing.assert_array_equal(program(VALUES, times), (times + 1) * VALUES)
    assert len(gpu.launches) == times


def test_a_copy_that_does_not_fit_never_reaches_the_driver(gpu, built):
    with pytest.raises(UserError, match="a copy from next to sum does not fit"):
        load(built(multiplication("4 * n + 4"), format=2), on="gpu")(VALUES, 1)
