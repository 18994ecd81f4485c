"""Clusters that multicast: the compiler's own kernel is right, and each fault seeded in it is found."""

import re
from functools import cache

import numpy as np
import pytest
from compiled import Compiled, whole_numbers
from programs import Function

import gpucodegen
from gpucodegen.build.inputs.config import load_target
from gpucodegen.emulator import EmulatedDevice, KernelFault, UnsupportedKernel
from gpucodegen.emulator.sass.device import SassDevice
from gpucodegen.emulator.sass.listing import disassemble
from gpucodegen.formats.tuning import Tuning
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.program import Program

A, B = whole_numbers((250, 328), "f16"), whole_numbers((328, 384), "f16", seed=1)
PRODUCT = A.astype(np.float32) @ B.astype(np.float32)
REMOTE_ARRIVAL = r"call void @llvm\.nvvm\.mbarrier\.arrive\.scope\.cta\.space\.cluster"


@cache
def built(cluster=(2, 1), columns=128):
    f = Function()
    y = f.contract("mk,kn->mn", f.argument(A.shape, "f16"), f.argument(B.shape, "f16"), (0, "f32"))
    tuning = {"main_0_reduce": Tuning(workgroup_tile=(64, columns), cluster=cluster, stages=2)}
    return Compiled(f.returning(y), load_target("sm_90").share(4), tuning)


def run_edited(*edits):
    text = built().files["kernel.ll"].decode().replace("tail call ", "call ")
    for pattern, replacement in edits:
        text, count = re.subn(pattern, replacement, text)
        assert count
    return Program(built().program.folder, EmulatedDevice(text, "sm_90", sanitize=True))(A, B)


@pytest.mark.parametrize(("cluster", "columns"), [((2, 1), 128), ((1, 2), 96)])
@pytest.mark.parametrize("units", [1, 4, 7, 200])
def test_it_is_right_on_a_device_with_any_number_of_units(cluster, columns, units):
    kernel = built(cluster, columns)
    assert ".multicast::cluster" in kernel.assembly
    folder = BuiltFolder(kernel.program.folder.path)
    folder.compute_units = units
    device = SassDevice(kernel.files["kernel.cubin"], sanitize=True)
    np.testing.assert_array_equal(Program(folder, device)(A, B), PRODUCT)


def test_kernel_ll_is_right_too():
    np.testing.assert_array_equal(run_edited(), PRODUCT)
    np.testing.assert_array_equal(gpucodegen.load(built().program.folder.path)(A, B), PRODUCT)


def test_a_slot_must_wait_for_the_other_workgroups_consumers():
    """Here both of a warp's signals go to its own workgroup."""
    own = r"%rank.\1 = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()\n  %own.\1 = and i32 %rank.\1, 1\n  "
    mapping = r"%(\w+)( = call ptr addrspace\(7\) @llvm\.nvvm\.mapa\S+ [^,]+), i32 [^)]+\)"
    with pytest.raises(KernelFault, match=r"missing wait: it writes .* may still be (reading|writing)"):
        run_edited((mapping, own + r"%\1\2, i32 %own.\1)"))


def test_the_other_workgroups_barriers_must_be_known_to_exist():
    wait = r"call void @llvm\.nvvm\.barrier\.cluster\.wait\.aligned\(\)"
    declared = "declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)\n"
    local = (wait, "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)")
    with pytest.raises(KernelFault, match=r"race: it reads .* of workgroup \(\d, 0, 0\) wrote"):
        run_edited(local, (r"(?m)^(?=attributes #0)", declared))


def test_a_workgroup_must_outlive_the_signals_that_it_gets():
    """The producer's last waits are those after its last copy and before the consumers' first product."""
    text = built().files["kernel.ll"].decode()
    tail = text[text.rindex("call void @llvm.nvvm.cp.async.bulk.tensor.g2s") : text.index("wgmma.fence")]
    waits = re.findall(r"(?m)^.*mbarrier\.try_wait.*$", tail)[:2]
    with pytest.raises(KernelFault, match="the workgroup that it signals may have exited"):
        run_edited(*((re.escape(each.replace("tail call ", "call ")), "") for each in waits))


def test_a_multicast_to_a_rank_that_does_not_exist_faults():
    with pytest.raises(KernelFault, match="no workgroup of rank 2 in a cluster of 2"):
        run_edited((r"i16 3, i64 0, i1 true", "i16 5, i64 0, i1 true"))


def test_a_multicast_that_leaves_one_out_deadlocks():
    with pytest.raises(KernelFault, match=r"deadlock|missing wait"):
        run_edited((r"i16 3, i64 0, i1 true", "i16 1, i64 0, i1 true"))


def test_a_rank_that_leaks_into_a_wgmma_descriptor_is_seen():
    listing = disassemble(built().files["kernel.cubin"])
    masks = re.findall(r"ULOP3\.LUT UR\d+, UR\d+, (0x3f\w+), URZ, 0xc0", listing)
    assert masks
    for mask in set(masks):
        listing = listing.replace(f"{mask}, URZ, 0xc0", "0xffffffff, URZ, 0xc0")
    with pytest.raises(KernelFault, match=r"(?s)workgroup \(1, 0, 0\).* it reads .*HGMMA"):
        Program(built().program.folder, SassDevice(listing, sanitize=True))(A, B)


def test_a_grid_that_clusters_do_not_divide_is_refused():
    with pytest.raises(UnsupportedKernel, match="clusters of 3, which do not divide"):
        run_edited((r'"2,1,1"', '"3,1,1"'))
