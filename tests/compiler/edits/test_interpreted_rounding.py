"""The interpreter's arith.truncf, against a search among all the narrow type's values."""

import ml_dtypes
import numpy as np
import pytest

from gpucodegen.emulator.interpreter.device import InterpretedDevice

MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")


def interpreted(values, name, dtype, mode):
    wide, narrow = (f"tensor<{values.size}x{element}>" for element in ("f64", name))
    text = f"""#map = affine_map<(i) -> (i)>
    func.func @f(%x: {wide} {{gcg.readonly}}, %y: {narrow}) -> {narrow} {{
      %z = linalg.generic {{indexing_maps = [#map, #map], iterator_types = ["parallel"]}}
        ins(%x : {wide}) outs(%y : {narrow}) {{
      ^bb0(%a: f64, %b: {name}):
        %c = arith.truncf %a {mode} : f64 to {name}
        linalg.yield %c : {name}
      }} -> {narrow}
      return %z : {narrow}
    }}"""
    device, result = InterpretedDevice(text, 32), np.zeros(values.size, dtype)
    device.bind({"name": "f"}, (1, 1, 1), [device.adopt("x", values), device.adopt("y", result)], [])()
    return result.astype(np.float64)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("name", "dtype"), [("f16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_each_mode_picks_its_neighbour(name, dtype, mode):
    """Each value up to infinity, and points before, at and past halfway to the next."""
    every = (
        np.arange(np.array(np.inf, dtype).view(np.uint16) + 1, dtype=np.uint16).view(dtype).astype(np.float64)
    )
    low, high = every[:-1, None], every[1:, None]
    gaps = np.where(np.isinf(high), low - every[-3], high - low)
    shares = np.array([0, 2.0**-30, 0.5, 0.5 + 2.0**-30])
    is_odd = np.arange(len(low))[:, None] % 2 == 1
    for sign in (1, -1):
        goes_out = {
            "to_nearest_even": (shares > 0.5) | ((shares == 0.5) & is_odd),
            "to_nearest_away": shares >= 0.5,
            "toward_zero": shares < 0,
            "upward": (shares > 0) & (sign > 0),
            "downward": (shares > 0) & (sign < 0),
        }[mode]
        got = interpreted((sign * (low + gaps * shares)).ravel(), name, dtype, mode)
        np.testing.assert_array_equal(got, (sign * np.where(goes_out, high, low)).ravel())
        assert (np.signbit(got) == (sign < 0)).all()
