"""Triton's loads in TMA's im2col mode give the windows that NumPy finds."""

import gluon_kernels
import numpy as np
import pytest
from run_triton import Mapped, run_triton


@pytest.mark.parametrize(
    ("sizes", "padding", "steps", "tap"),
    [
        ((41,), (2,), (2,), (3,)),
        ((9, 7), (1, 2), (2, 1), (2, 3)),
        ((4, 5, 3), (1, 0, 2), (1, 2, 1), (1, 0, 3)),
    ],
)
def test_a_box_runs_on_through_lines_and_images(sizes, padding, steps, tap):
    image = np.random.default_rng(0).integers(1, 2000, (3, *sizes, 64)).astype(np.float16)
    padded = np.pad(image, [(0, 0), *((each, each) for each in padding), (0, 0)])
    taken = (slice(start, start + size, step) for start, size, step in zip(tap, sizes, steps, strict=True))
    rows = np.pad(padded[:, *taken].reshape(-1, 64), [(0, 64), (0, 0)])

    lower = [-each for each in padding]
    mapped = Mapped(image, (64, 64), gluon_kernels.SWIZZLED, {"lower": lower, "upper": lower, "steps": steps})
    second = (0, *lower[:-1], lower[-1] + steps[-1], 0)
    out = np.zeros((64, 64), np.float16)
    outcome = run_triton(gluon_kernels.windows, "sm_90", [mapped, out], [1], corner=second, offsets=tap)
    assert outcome.ran("im2col")
    np.testing.assert_array_equal(outcome.result, rows[1:65])
