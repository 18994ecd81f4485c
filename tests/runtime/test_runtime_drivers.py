"""NumPy arrays on each vendor's GPU, which is a stand-in library under the real bindings."""

import gc
import importlib
import re
import sys

import numpy as np
import pytest
from stand_in_gpu import IMAGE

from gpucodegen import UserError, load
from gpucodegen.build.in_process import compile_in_process

VALUES = np.arange(40, dtype=np.float32)
cuda_only = pytest.mark.parametrize("vendor", ["cuda"], indirect=True)
hip_only = pytest.mark.parametrize("vendor", ["hip"], indirect=True)


def raises(message):
    return pytest.raises(UserError, match=re.escape(message))


@pytest.mark.parametrize("length", [40, 20_000])
def test_a_launch(gpu, built, length):
    values = np.arange(length, dtype=np.float32)
    program = load(built(max_grid=[1000, 1, 1]), on="gpu")
    np.testing.assert_array_equal(program(values, 2 * values), 3 * values)
    assert [each["geometry"] for each in gpu.launches] == [(-(-length // 32), 1, 1, 32, 1, 1, 0)]


@cuda_only
def test_shared_memory_above_48_kb(gpu, built):
    load(built(dynamic_shared_bytes=200_000), on="gpu")(VALUES, VALUES)
    assert gpu.launches[0]["geometry"][-1] == 200_000


def test_empty_tensors_launch_nothing(gpu, built):
    assert load(built(), on="gpu")(VALUES[:0], VALUES[:0]).shape == (0,)
    assert gpu.launches == []


def test_a_prepared_launch_neither_copies_nor_waits(gpu, built):
    call = load(built(), on="gpu").prepare(VALUES, VALUES)
    gc.collect()
    gpu.calls.clear()
    call.launch()
    assert len(gpu.launches) == 1
    assert not [name for name in gpu.calls if "Mem" in name or "Synchronize" in name]
    np.testing.assert_array_equal(call.results(), [2 * VALUES])


def test_everything_is_freed_but_not_under_a_running_kernel(gpu, built):
    load(built(), on="gpu").prepare(VALUES, VALUES).launch()
    assert (gpu.memory, gpu.modules) == ({}, 0)


def test_the_second_gpu_is_used_and_the_current_one_kept(gpu, built):
    np.testing.assert_array_equal(load(built(), on="gpu:1")(VALUES, VALUES), 2 * VALUES)
    assert (gpu.used_devices, gpu.contexts, gpu.current_device) == ({1}, [], 0)
    with raises("no visible GPU has that number"):
        load(built(), on="gpu:2")


def test_every_return_code_is_checked(gpu, built, vendor):
    extras = {"dynamic_shared_bytes": 16, "tensor_maps": [tensor_map()]} if vendor.target == "sm_90" else {}
    folder = built(**extras)

    def run():
        call = load(folder, on="gpu").prepare(VALUES, VALUES)
        call.launch()
        call.results()
        return set(gpu.calls)  # before the clean-up, which has no caller to tell

    for function in sorted(run()):
        gpu.failing = {function: 999}
        with pytest.raises(UserError, match=f"{function.removesuffix('R0600')} failed with .*(?i:unknown)"):
            run()


def test_running_out_of_memory(gpu, built):
    gpu.failing = {"cuMemAlloc": 2, "hipMalloc": 2}
    with raises("too little free memory"):
        load(built(), on="gpu")(VALUES, VALUES)


def tensor_map(**fields):
    plain = {"buffer": 1, "type": "bf16", "offset": 8, "shape": [5, "s0", 70], "strides": ["s0 * 72", 72, 1]}
    return plain | {"box": [1, 8, 32], "swizzle": 64} | fields


@cuda_only
@pytest.mark.parametrize(
    ("type", "width", "name", "swizzle"),
    [
        ("bf16", 2, "BFLOAT16", 64),
        ("f16", 2, "FLOAT16", 32),
        ("f32", 4, "FLOAT32", 128),
        ("f64", 8, "FLOAT64", 0),
        *((f"i{bits}", bits // 8, f"UINT{bits}", 128) for bits in (8, 16, 32, 64)),
    ],
)
def test_tensor_maps_follow_the_sizes(gpu, built, type, width, name, swizzle):
    api = importlib.import_module("cuda.bindings.driver")
    described = tensor_map(type=type, offset=16, strides=["s0 * 80", 80, 1], box=[1, 8, 16], swizzle=swizzle)
    gpu.maps_taken = 2
    load(built(tensor_maps=[described, tensor_map(buffer=0)]), on="gpu")(VALUES, VALUES)
    (launch,) = gpu.launches
    assert gpu.tensor_maps[0] == (
        int(getattr(api.CUtensorMapDataType, f"CU_TENSOR_MAP_DATA_TYPE_{name}")),
        launch["addresses"][1] + 16 * width,
        [70, 40, 5],
        [80 * width, 40 * 80 * width],
        [16, 8, 1],
        int(api.CUtensorMapInterleave.CU_TENSOR_MAP_INTERLEAVE_NONE),
        int(getattr(api.CUtensorMapSwizzle, f"CU_TENSOR_MAP_SWIZZLE_{f'{swizzle}B' if swizzle else 'NONE'}")),
        int(api.CUtensorMapL2promotion.CU_TENSOR_MAP_L2_PROMOTION_L2_128B),
        int(api.CUtensorMapFloatOOBfill.CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
    )
    assert launch["maps"] == [b"\1" * 128, b"\2" * 128]


@cuda_only
@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"offset": 1}, "must start at a multiple of 16"),
        ({"strides": [720, 70, 1]}, "each stride must be a multiple of 16"),
        ({"strides": [720, 72, 2]}, "last stride must be 1"),
        ({"shape": [0, 1, 1]}, "each size must be from 1"),
        ({"box": [1, 257, 32]}, "from 1 to 256"),
        ({"box": [1, 8, 64]}, "no longer than the swizzle"),
        ({"box": [8, 32]}, "one rank"),
        ({"swizzle": 16}, "swizzle must be"),
        ({"buffer": 3}, "has no buffer"),
        ({"im2col": {"lower": [0], "upper": [0], "steps": [1]}}, "and its box 2"),
        ({"box": [8, 16], "im2col": {"lower": [0], "upper": [0], "steps": [9]}}, "from 1 to 8"),
        ({"box": [8, 16], "im2col": {"lower": [0], "upper": [2**15], "steps": [1]}}, "to 32767"),
    ],
)
def test_a_bad_tensor_map_is_explained(gpu, built, fields, message):
    with raises(message):
        load(built(tensor_maps=[tensor_map(**fields)]), on="gpu")(VALUES, VALUES)


@cuda_only
@pytest.mark.parametrize(("target", "chip"), [("sm_90", (8, 9)), ("sm_89", (8, 6)), ("sm_80", (9, 0))])
def test_the_wrong_nvidia_chip(gpu, built, target, chip):
    gpu.capability = chip
    with raises(f"built for {target}, and this GPU is sm_{chip[0]}{chip[1]}"):
        load(built(target=target), on="gpu")


@cuda_only
def test_a_driver_that_is_too_old_for_the_assembler(gpu, built):
    source = b"""func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
        %y = arith.addf %x, %x : tensor<4xf32>
        return %y : tensor<4xf32> }"""
    gpu.version = 12080
    load(built(), on="gpu")  # As a cubin from ptxas 12 is.
    (built() / "kernel.cubin").write_bytes(compile_in_process(source, "sm_90")["kernel.cubin"])
    with raises("too old: it is for CUDA 12.8, and kernel.cubin needs one for CUDA 13; install release 580"):
        load(built(), on="gpu")


@hip_only
def test_the_wrong_amd_chip(gpu, built):
    with raises("built for gfx90a, and this GPU is gfx942: build it with --target gfx942"):
        load(built(target="gfx90a"), on="gpu")


@cuda_only
@pytest.mark.parametrize(("target", "chip"), [("sm_80", (8, 6)), ("sm_120", (12, 0))])
def test_a_compatible_chip(gpu, built, target, chip):
    gpu.capability = chip
    np.testing.assert_array_equal(load(built(target=target), on="gpu")(VALUES, VALUES), 2 * VALUES)


def test_a_custom_target_finds_its_vendor(gpu, built):
    np.testing.assert_array_equal(load(built(target="mine"), on="gpu")(VALUES, VALUES), 2 * VALUES)


@pytest.mark.parametrize(("image", "message"), [(b"text", "not a GPU binary"), (IMAGE[:-1], "is cut short")])
def test_a_damaged_binary_never_reaches_the_driver(gpu, built, vendor, image, message):
    (built() / vendor.binary).write_bytes(image)
    with raises(message):
        load(built(), on="gpu")


@hip_only
def test_an_amd_build_that_was_never_linked(built):
    (built() / "kernel.hsaco").rename(built() / "kernel.o")
    with raises("install ld.lld"):
        load(built(), on="gpu")


def test_without_the_bindings(built, monkeypatch):
    monkeypatch.setitem(sys.modules, "cuda.bindings.driver", None)
    monkeypatch.setitem(sys.modules, "hip", None)
    with pytest.raises(UserError, match=r"pip install (cuda-bindings|hip-python), or run on the emulator"):
        load(built(), on="gpu")


def test_without_a_driver(built, vendor, monkeypatch):
    def no_library(_):
        raise RuntimeError("failed to dlopen")

    start = "cuda.bindings.driver.cuInit" if vendor.target == "sm_90" else "hip.hip.hipInit"
    monkeypatch.setattr(start, no_library)
    with pytest.raises(UserError, match=r"found no (NVIDIA driver|HIP runtime): install"):
        load(built(), on="gpu")


def test_without_a_gpu(gpu, built):
    gpu.failing = {"cuInit": 100, "hipInit": 100}
    with raises("GPU is visible"):
        load(built(), on="gpu")
