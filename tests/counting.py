"""Profiles a few lines of LLVM IR as if they were a built folder."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from gpucodegen.build.inputs.config import load_target
from gpucodegen.tools.profile.folder import profile_folder
from gpucodegen.tools.profile.options import ProfileOptions

BUFFER_BYTES = 1 << 20
_IDS = {
    "nvidia": ("ptx_kernel", "llvm.nvvm.read.ptx.sreg.tid.x", "llvm.nvvm.read.ptx.sreg.ctaid.x"),
    "amd": ("amdgpu_kernel", "llvm.amdgcn.workitem.id.x", "llvm.amdgcn.workgroup.id.x"),
}


def profiled(files, target, **options):
    """The profile of each dispatch among a built folder's files."""
    with TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_bytes(content)
        return profile_folder(Path(folder), load_target(target), ProfileOptions(**options)).dispatches


def tiny_files(body, target, *, warps=1, grid=1, tensor_maps=()):
    """`body` may use the buffers %a and %b, the memory @shared, and the ids %tid and %x."""
    chip = load_target(target)
    convention, thread, workgroup = _IDS[chip.vendor]
    maps = "".join(f", ptr byval([128 x i8]) %map{index}" for index in range(len(tensor_maps)))
    text = f"""
        @shared = external addrspace(3) global [0 x i8], align 1024
        define {convention} void @tiny(ptr addrspace(1) %a, ptr addrspace(1) %b{maps}) {{
        entry:
          %tid = call i32 @{thread}()
          %x = call i32 @{workgroup}()
          {body}
          ret void
        }}
    """
    function = {
        "name": "main",
        "arguments": [{"buffer": "a", "type": "f32", "shape": [BUFFER_BYTES // 4]}],
        "outputs": [{"buffer": "b", "bytes": BUFFER_BYTES}],
        "steps": [{"kind": "launch", "dispatch": "tiny", "buffers": ["a", "b"], "sizes": []}],
    } | dict.fromkeys(["results", "temporaries", "constants", "assertions"], ())
    dispatch = {
        "name": "tiny",
        "pipeline": "base",
        "grid": [grid, 1, 1],
        "block": [warps * chip.warp_size, 1, 1],
        "registers": 32,
        "spill_bytes": 0,
        "tensor_maps": tensor_maps,
    } | dict.fromkeys(["shared_bytes", "dynamic_shared_bytes"], 1 << 15)
    plan = {"format": 1, "target": target, "max_grid": chip.max_grid}
    plan |= {"functions": [function], "dispatches": [dispatch]}
    return {"kernel.ll": text.encode(), "launch.json": json.dumps(plan).encode()}


def counts_of(body, target="sm_90", *, workgroups=None, **launch):
    [profile] = profiled(tiny_files(body, target, **launch), target, workgroups=workgroups)
    assert profile.not_counted is None
    return profile.counts


def pointer(name, memory, stride, start=0):
    """Defines %name as `start` plus `stride` bytes for each thread, into %a, %b or @shared."""
    space = 3 if memory == "@shared" else 1
    return f"""
        %{name}.step = mul i32 %tid, {stride}
        %{name}.offset = add i32 %{name}.step, {start}
        %{name} = getelementptr i8, ptr addrspace({space}) {memory}, i32 %{name}.offset
    """


def repeated(trips, body, name="loop"):
    """%name.i counts the trips."""
    return f"""
        br label %{name}.before
      {name}.before:
        br label %{name}
      {name}:
        %{name}.i = phi i32 [0, %{name}.before], [%{name}.next, %{name}.latch]
        {body}
        br label %{name}.latch
      {name}.latch:
        %{name}.next = add i32 %{name}.i, 1
        %{name}.more = icmp ult i32 %{name}.next, {trips}
        br i1 %{name}.more, label %{name}, label %{name}.after
      {name}.after:
    """
