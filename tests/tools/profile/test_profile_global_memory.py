import pytest
from counting import BUFFER_BYTES, counts_of, pointer, repeated


def totals(counts):
    memory = counts.global_memory
    return memory.requests, memory.sectors, memory.bytes_asked, memory.bytes_moved, memory.bytes_needed


def load(kind, alignment, stride, start=0):
    return f"{pointer('p', '%a', stride, start)}\n%v = load {kind}, ptr addrspace(1) %p, align {alignment}"


@pytest.mark.parametrize(
    ("target", "body", "expected"),
    [
        ("sm_90", load("float", 4, stride=4), (1, 4, 128, 128, 128)),
        ("sm_90", load("float", 4, stride=4, start=4), (1, 5, 128, 160, 128)),
        ("sm_90", load("float", 4, stride=8), (1, 8, 128, 256, 128)),
        ("sm_90", load("float", 4, stride=1024), (1, 32, 128, 1024, 128)),
        ("sm_90", load("float", 4, stride=-4, start=124), (1, 4, 128, 128, 128)),
        ("sm_90", load("float", 4, stride=0), (1, 1, 4, 32, 4)),
        ("sm_90", load("<4 x float>", 16, stride=16), (1, 16, 512, 512, 512)),
        # The back end makes four loads of this, and two of the next, which each touch every sector.
        ("sm_90", load("<4 x float>", 4, stride=16), (4, 64, 512, 2048, 512)),
        ("sm_90", load("<8 x float>", 32, stride=32), (2, 64, 1024, 2048, 1024)),
        ("gfx942", load("float", 4, stride=4), (1, 4, 256, 256, 256)),
        ("gfx942", load("<4 x float>", 4, stride=16, start=4), (1, 17, 1024, 1088, 1024)),
        ("gfx1100", load("float", 4, stride=64), (1, 32, 128, 2048, 128)),
    ],
)
def test_one_request(target, body, expected):
    assert totals(counts_of(body, target)) == expected


@pytest.mark.parametrize(
    ("alignments", "between", "requests"),
    [
        ((16, 4, 8, 4), "", 1),
        ((8, 4, 8, 4), "", 2),
        ((16, 4, 8), "", 2),
        ((4, 4, 4, 4), "", 4),
        ((16, 4, 8, 4), "br label %after{0}\nafter{0}:", 4),
    ],
)
def test_adjacent_loads_are_joined_as_by_the_back_end(alignments, between, requests):
    body = "".join(
        pointer(f"p{i}", "%a", 16, 4 * i)
        + f"%v{i} = load float, ptr addrspace(1) %p{i}, align {alignment}\n"
        + between.format(i)
        for i, alignment in enumerate(alignments)
    )
    assert totals(counts_of(body))[:3] == (requests, 16 * requests, 128 * len(alignments))


def test_reading_again_moves_more_but_needs_no_more():
    counts = counts_of(repeated(5, load("float", 4, stride=4)), warps=2)
    assert totals(counts) == (10, 40, 1280, 1280, 256)
    assert counts.findings == []


def test_a_wasteful_store_is_shown_lane_by_lane():
    store = "store float 1.000000e+00, ptr addrspace(1) %q, align 4"
    counts = counts_of(f"{load('float', 4, stride=4)}\n{pointer('q', '%b', 32)}\n{store}")
    assert counts.global_memory.efficiency == 256 / (128 + 1024)
    [finding] = counts.findings
    assert (finding.kind, finding.amount, finding.instruction) == ("wasted bytes", 28 * 32, store)
    assert (finding.memory, finding.offsets) == ("b", list(range(0, 1024, 32)))


@pytest.mark.parametrize(("workgroups", "sampled"), [(None, 8), (3, 3), (1, 1)])
def test_a_sample_is_scaled_to_the_grid(workgroups, sampled):
    body = f"%start = mul i32 %x, 128\n{load('float', 4, stride=4, start='%start')}"
    counts = counts_of(body, grid=1000, workgroups=workgroups)
    assert (counts.workgroups, counts.sampled) == (1000, sampled)
    assert totals(counts) == (1000, 4000, 128_000, 128_000, 128_000)


def test_no_more_is_needed_than_the_buffer_has():
    body = repeated(BUFFER_BYTES // 512, f"%at = mul i32 %loop.i, 512\n{load('<4 x i32>', 16, 16, '%at')}")
    memory = counts_of(body, grid=100, workgroups=20).global_memory
    assert (memory.bytes_needed, memory.bytes_moved) == (BUFFER_BYTES, 100 * BUFFER_BYTES)


def test_a_branch_leaves_out_lanes_and_whole_warps():
    body = f"""
        %place = sub i32 %tid, 66
        %inside = icmp ult i32 %place, 2
        br i1 %inside, label %read, label %done
      read:
        {repeated(3, load("float", 4, stride=4))}
        br label %done
      done:
    """
    counts = counts_of(body, warps=4)
    assert totals(counts) == (3, 3, 24, 96, 8)
    assert counts.findings[0].offsets == [None, None, 264, 268]


def test_masked_lanes_of_a_buffer_load_ask_for_nothing():
    resource = "ptr addrspace(1) %a, i16 0, i64 4096, i32 0"
    body = f"""
        %r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1({resource})
        %own = mul i32 %tid, 16
        %inside = icmp ult i32 %tid, 6
        %at = select i1 %inside, i32 %own, i32 4096
        %v = call <4 x i32> @llvm.amdgcn.raw.ptr.buffer.load.v4i32(ptr addrspace(8) %r, i32 %at, i32 0, i32 0)
    """
    counts = counts_of(body, "gfx942")
    assert totals(counts) == (1, 2, 96, 128, 96)
    assert counts.findings[0].offsets == [0, 16, 32, 48, 64, 80, *[None] * 58]


def test_an_asynchronous_copy_is_one_request_of_each_memory():
    body = f"""
        {pointer("p", "%a", 16)}
        {pointer("s", "@shared", 32)}
        %inside = icmp ult i32 %tid, 3
        %n = select i1 %inside, i32 16, i32 0
        call void @llvm.nvvm.cp.async.cg.shared.global.16.s(ptr addrspace(3) %s, ptr addrspace(1) %p, i32 %n)
        call void @llvm.nvvm.cp.async.wait.all()
    """
    counts = counts_of(body, "sm_80")
    assert totals(counts) == (1, 2, 48, 64, 48)
    assert (counts.shared_elsewhere.phases, counts.shared_elsewhere.conflicts) == (4, 4)


@pytest.mark.parametrize(("row", "moved"), [(1024, 8 * 32), (4, 128)])
def test_the_copy_engine_moves_the_sectors_of_its_rows(row, moved):
    tensor_map = {"buffer": 1, "type": "f32", "offset": 0, "shape": [64, row], "strides": [row, 1]}
    operands = "ptr addrspace(3) @shared, ptr %map0, i32 0, i32 0, i64 0, i1 false"
    body = f"""
        %first = icmp eq i32 %tid, 0
        br i1 %first, label %copy, label %done
      copy:
        call void @llvm.nvvm.cp.async.bulk.tensor.s2g.tile.2d({operands})
        br label %done
      done:
    """
    counts = counts_of(body, tensor_maps=[tensor_map | {"box": [8, 4], "swizzle": 0}])
    assert totals(counts) == (0, 0, 128, moved, 128)
    assert counts.shared_elsewhere.phases == 0
