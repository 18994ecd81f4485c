"""Attention on wgmma: every schedule, with persistent workgroups that take tiles of unequal lengths."""

import json
import math
from dataclasses import replace
from itertools import pairwise

import pytest
from attending import POSITIONS, AttentionProgram
from compiled import Compiled
from hypothesis import given, settings
from hypothesis import strategies as st

from gpucodegen.build.inputs.config import load_target
from gpucodegen.emulator.sass.listing import Listing, disassemble
from gpucodegen.formats.tuning import Tuning
from gpucodegen.verify.api import verify_source

NAME = "main_0_attention"
CAUSAL = AttentionProgram(queries=400, keys=400, head=64, columns=64, heads=1, group=2, mask="causal")
SCHEDULES = [
    {},
    {"ping_pong": False},
    {"overlaps_softmax": False},
    {"persistent": False},
    {"holds_queries": True},
    {"reordering": "none", "stages": 3},
]


def is_right(program, units=3, **choices):
    tuning = {NAME: Tuning(instruction="wgmma_m64k16_f32", **choices)}
    target = load_target("sm_90").share(units)
    return verify_source(str(program), target, tuning=tuning, coverage="whole", on="binary")


def test_workgroups_take_causal_tiles_to_and_fro():
    assert is_right(CAUSAL)


@pytest.mark.long
@pytest.mark.parametrize("choices", SCHEDULES[1:], ids=str)
def test_each_simpler_schedule_is_right(choices):
    assert is_right(CAUSAL, **choices)


@pytest.mark.long
def test_tiles_that_see_no_keys_keep_the_barriers_in_step():
    assert is_right(replace(CAUSAL, queries=700, keys=140, group=1, mask="window"), units=2)


@pytest.mark.long
def test_heads_of_256_are_right():
    assert is_right(replace(CAUSAL, queries=260, keys=260, head=256, columns=256, element="bf16"), units=2)


@st.composite
def programs(draw):
    sizes = st.sampled_from([32, 64, 80, 128, 256])
    return AttentionProgram(
        queries=draw(st.sampled_from([40, 129, 256, 520])),
        keys=draw(st.sampled_from([130, 256, 392])),
        head=draw(sizes),
        columns=draw(sizes),
        heads=draw(st.integers(1, 3)),
        group=draw(st.integers(1, 2)),
        element=draw(st.sampled_from(["f16", "bf16"])),
        style=draw(st.sampled_from(["torch", "jax"])),
        mask=draw(st.sampled_from([None, "additive", "boolean", *sorted(POSITIONS.keys() - {"nothing"})])),
        filler=draw(st.sampled_from([-math.inf, -1e30])),
        layouts=draw(
            st.sampled_from(
                [("hid", "hjd", "hje", "hie"), ("ihd", "jhd", "jhe", "ihe"), ("hdi", "hjd", "hje", "hei")]
            )
        ),
        dynamic=draw(st.sampled_from(["", "", "ij"])),
    )


@pytest.mark.long
@settings(max_examples=3)
@given(programs(), st.sampled_from(SCHEDULES[:-1]), st.integers(1, 5))
def test_any_attention_is_right_on_any_number_of_units(program, choices, units):
    assert is_right(program, units, **choices)


@pytest.mark.parametrize("head", [64, pytest.param(256, marks=pytest.mark.long)])
def test_the_machine_code_does_the_softmax_while_a_product_runs(head):
    """ptxas is free to move the waits, and to serialise the products."""
    kernel = Compiled(replace(CAUSAL, queries=4096, keys=4096, head=head, columns=head, heads=8), "sm_90")
    code = [each.text for each in Listing(disassemble(kernel.files["kernel.cubin"])).kernel(NAME).code]
    waits = [place for place, text in enumerate(code) if text.startswith("WARPGROUP.DEPBAR")]
    (overlapped,) = (code[start:end] for start, end in pairwise(waits) if code[start].endswith("0x1"))
    keys = 128 if head == 64 else 64
    assert sum("MUFU.EX2" in text for text in overlapped) >= keys // 2
    assert sum("SHFL" in text for text in overlapped) == 4  # For the maxima of two rows, and not their sums.
    assert not any("HGMMA" in text for text in overlapped)
    assert "serializ" not in kernel.files["ptxas.log"].decode()
    assert json.loads(kernel.files["launch.json"])["dispatches"][0]["spill_bytes"] == 0


def test_stages_that_leave_no_room_for_the_queries_put_those_in_registers():
    program = replace(CAUSAL, queries=4096, keys=4096, head=128, columns=128, heads=8)
    kernel = Compiled(program, "sm_90", {NAME: Tuning(stages=3)})
    assert "wgmma" in kernel.assembly and b"holds_queries = true" in kernel.files["1-configure.mlir"]
