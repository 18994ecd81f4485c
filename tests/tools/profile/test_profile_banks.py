import numpy as np
import pytest
from counting import counts_of, pointer, repeated

from gpucodegen.tools.profile.banks import IDLE, phases_and_conflicts


def pair(shared):
    return shared.phases, shared.conflicts


def access(verb, width, stride, name="s", alignment=None):
    place = f"ptr addrspace(3) %{name}, align {alignment or width}"
    line = f"%{name}.v = load i{8 * width}, {place}" if verb == "load" else f"store i{8 * width} 0, {place}"
    return f"{pointer(name, '@shared', stride)}\n{line}"


@pytest.mark.parametrize(
    ("target", "verb", "width", "stride", "expected"),
    [
        ("sm_90", "load", 4, 4, (1, 0)),
        ("sm_90", "load", 4, 8, (1, 1)),
        ("sm_90", "store", 4, 128, (1, 31)),
        ("sm_90", "load", 4, 132, (1, 0)),
        ("sm_90", "load", 4, 0, (1, 0)),
        ("sm_90", "store", 2, 2, (1, 0)),
        ("sm_90", "load", 8, 8, (2, 0)),
        ("sm_90", "load", 8, 16, (2, 2)),
        ("sm_90", "store", 16, 16, (4, 0)),
        ("sm_90", "load", 16, 128, (4, 28)),
        ("sm_90", "load", 16, 0, (2, 0)),
        ("gfx942", "load", 4, 4, (2, 0)),
        ("gfx942", "load", 4, 128, (2, 62)),
        ("gfx942", "load", 8, 16, (4, 4)),
        ("gfx942", "load", 16, 16, (8, 0)),
        ("gfx942", "store", 16, 64, (8, 24)),
        ("gfx950", "load", 4, 128, (1, 31)),
        ("gfx950", "load", 8, 8, (2, 0)),
        ("gfx950", "load", 16, 16, (4, 0)),
        ("gfx950", "store", 16, 16, (8, 0)),
        ("gfx1100", "load", 4, 8, (1, 1)),
        ("gfx1100", "load", 16, 128, (4, 28)),
    ],
)
def test_strided_accesses(target, verb, width, stride, expected):
    assert pair(counts_of(access(verb, width, stride), target).shared_elsewhere) == expected


def test_an_unaligned_access_is_split():
    assert pair(counts_of(access("load", 16, 16, alignment=4)).shared_elsewhere) == (4, 12)


@pytest.mark.parametrize(
    ("matrices", "result", "stride", "expected"),
    [
        (4, "{i32, i32, i32, i32}", 128, (4, 28)),
        (4, "{i32, i32, i32, i32}", 144, (4, 0)),
        (1, "i32", 64, (1, 3)),
    ],
)
def test_ldmatrix_has_a_phase_for_each_matrix(matrices, result, stride, expected):
    call = f"call {result} @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x{matrices}.b16.p3(ptr addrspace(3) %s)"
    assert pair(counts_of(f"{pointer('s', '@shared', stride)}\n%v = {call}").shared_elsewhere) == expected


def lanes(*ranges):
    return {lane for first, last in ranges for lane in range(first, last + 1)}


@pytest.mark.parametrize(
    ("model", "warp_size", "is_load", "lane", "phase"),
    [
        ("nvidia", 32, False, 9, lanes((8, 15))),
        ("cdna", 64, False, 0, lanes((0, 7))),
        ("cdna", 64, True, 0, lanes((0, 3), (20, 23))),
        ("cdna", 64, True, 36, lanes((36, 39), (48, 51))),
        ("cdna", 64, True, 8, lanes((8, 11), (28, 31))),
        ("cdna", 64, True, 59, lanes((44, 47), (56, 59))),
        ("cdna4", 64, True, 0, lanes((0, 3), (12, 15), (20, 27))),
        ("cdna4", 64, True, 36, lanes((36, 43), (48, 51), (60, 63))),
        ("rdna3", 32, True, 4, lanes((4, 7), (16, 19))),
    ],
)
def test_which_lanes_share_a_phase_of_16_bytes(model, warp_size, is_load, lane, phase):
    """In each request, `lane` and one other want different rows of the same banks."""
    offsets = np.full((warp_size, warp_size), IDLE)
    np.fill_diagonal(offsets, 1024)
    offsets[:, lane] = 0
    _, conflicts = phases_and_conflicts(offsets, 16, model, is_plain_load=is_load)
    assert set(np.flatnonzero(conflicts)) == phase - {lane}


def test_nvidia_doubles_its_phases_only_for_lanes_in_pairs():
    lane = np.arange(32)
    offsets = 16 * np.stack([lane // 2, lane // 4 * 2 + lane % 2, lane % 4])
    phases, conflicts = phases_and_conflicts(offsets, 16, "nvidia", is_plain_load=True)
    assert (phases.tolist(), conflicts.tolist()) == ([2, 2, 4], [0, 0, 0])


def test_the_main_loop_is_counted_apart_from_a_persistent_kernels_epilogue():
    tile = repeated(5, access("load", 4, 8, "inner"), "steps") + access("store", 4, 16, "epilogue")
    counts = counts_of(access("store", 4, 4, "prologue") + repeated(3, tile, "tiles"))
    assert pair(counts.shared_in_main_loop) == (15, 15)
    assert pair(counts.shared_elsewhere) == (4, 9)
    assert [(each.amount, each.in_main_loop, each.offsets[:3]) for each in counts.findings] == [
        (15, True, [0, 8, 16]),
        (9, False, [0, 16, 32]),
    ]


def test_a_loop_of_matrix_instructions_is_a_main_loop_whatever_it_holds():
    zeros = "<4 x half> zeroinitializer, " * 2 + "<4 x float> zeroinitializer" + ", i32 0" * 3
    product = f"%c = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16({zeros})"
    step = f"{repeated(2, '', 'copies')}\n{access('load', 4, 8)}\n{product}"
    counts = counts_of(repeated(3, step), "gfx942", warps=2, grid=10)
    assert pair(counts.shared_in_main_loop) == (120, 120)
    assert counts.matrix_instructions == {"mfma.f32.16x16x16f16": 60}
