"""The model of time sees what a configuration gets wrong, and configure chooses by it."""

import math
from dataclasses import replace

import pytest

from benchmarks.llm_shapes import Linear, Prefill
from gpucodegen.build.in_process import compile_in_process
from gpucodegen.build.inputs.config import load_target
from gpucodegen.compiler.analysis.dispatch import dispatches_of
from gpucodegen.compiler.ir.module import parsed
from gpucodegen.compiler.performance.time_model import microseconds
from gpucodegen.compiler.pipelines.selection import pipeline_of
from gpucodegen.formats.tuning import Tuning

H100 = load_target("sm_90")


def configured(shape, target=H100, **choices):
    name = "main_0_matmul" if isinstance(shape, Linear) else "main_0_attention"
    tuning = {name: Tuning(**choices)} if choices else None
    files = compile_in_process(shape.source, target, tuning=tuning, until="configure")
    with parsed(files["1-configure.mlir"]) as module:
        dispatch = dispatches_of(module)[0]
        return dispatch.config, pipeline_of(dispatch).demand(dispatch, target, lambda size: size.bounds[1])


def estimate(shape, **choices):
    return microseconds(configured(shape, **choices)[1], H100)


@pytest.mark.parametrize(
    ("shape", "worse", "ratio"),
    [
        (Linear(4096, 4096, 4096), {"workgroup_tile": (64, 32)}, 2),
        (Linear(4096, 4096, 4096), {"stages": 2, "workgroup_tile": (128, 128)}, 1.5),
        (Linear(4096, 4096, 4096), {"pipeline": "matmul_mma_sync"}, 1.4),
        (Linear(512, 1024, 4096), {"workgroup_tile": (128, 256)}, 2),
        (Linear(256, 12288, 7168), {"workgroup_tile": (128, 256)}, 1.05),
        (Prefill(1, 32, 8, 128, 4096), {"overlaps_softmax": False}, 1.05),
    ],
    ids=["small tile", "few stages", "old instruction", "idle units", "part-filled wave", "no overlap"],
)
def test_a_bad_configuration_is_estimated_slower(shape, worse, ratio):
    assert estimate(shape, **worse) > ratio * estimate(shape)


@pytest.mark.parametrize("shape", [Linear(8192, 8192, 8192), Linear(16, 8192, 8192), Linear(1, 4096, 4096)])
def test_no_estimate_beats_the_cards_peaks_or_falls_far_behind_them(shape):
    m, n, k = shape
    least = max(2 * m * n * k / H100.peak.f16 / 1e6, 2 * n * k / H100.peak.gigabytes_per_second / 1e3)
    assert least < estimate(shape) < 1.5 * least + 5


def test_one_more_tile_than_there_are_units_costs_a_wave():
    demand = replace(configured(Linear(1024, 4096, 4096))[1], tiles=H100.compute_units)
    assert microseconds(replace(demand, tiles=demand.tiles + 1), H100) > 1.7 * microseconds(demand, H100)


def test_a_causal_mask_about_halves_the_steps():
    demand = configured(Prefill(1, 32, 8, 128, 4096))[1]
    assert (demand.tiles, demand.longest, demand.steps) == (1024, 32, pytest.approx(16.5, abs=0.5))


@pytest.mark.parametrize("shape", [Linear(256, 12288, 7168), Linear(3329, 768, 5120), Linear(1, 1024, 16384)])
def test_the_last_wave_is_nearly_full(shape):
    tiles = configured(shape)[1].tiles
    assert tiles / (math.ceil(tiles / H100.compute_units) * H100.compute_units) > 0.8


def test_a_large_product_gets_clusters_and_a_single_row_gets_tma():
    large, row = (configured(shape)[0] for shape in (Linear(4096, 4096, 4096), Linear(1, 4096, 4096)))
    assert (large.workgroup_tile, math.prod(large.cluster), row.loads) == ((128, 256), 2, ("tma", "tma"))


def test_a_target_that_states_no_peaks_still_gets_a_large_tile():
    bare = H100.model_copy(update={"peak": None, "unit": None})
    assert math.prod(configured(Linear(4096, 4096, 4096), bare)[0].workgroup_tile) >= 128 * 128
