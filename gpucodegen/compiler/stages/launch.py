"""Write launch.json, and the same as a C header: import's plan, and what each dispatch turned out to need."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from mlir import ir

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.directions import FAST_MATH
from gpucodegen.compiler.ir.module import parsed
from gpucodegen.compiler.ir.walk import functions_with
from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS
from gpucodegen.compiler.stages.parts.mlir import without_bodies
from gpucodegen.compiler.stages.table import LOCATIONS
from gpucodegen.compiler.targets.amd import report as amd
from gpucodegen.compiler.targets.nvidia import report as nvidia
from gpucodegen.compiler.targets.usage import Usage
from gpucodegen.formats.stage import Files, Job
from gpucodegen.formats.target import Target
from gpucodegen.runtime.header.writer import header_of
from gpucodegen.runtime.plan import COMPUTE_UNITS, FORMAT, Dispatch, Function, LaunchPlan, Machine, every_step

# For the vendors whose tools report registers and spills: the file, and how to read it.
_REPORTS = {"nvidia": ("ptxas.log", nvidia.usage_by_kernel), "amd": ("kernel.s", amd.usage_by_kernel)}
_UNREPORTED = Usage(registers=0, spill_bytes=0)
# A CPU's kernel promises LLVM no alignment, but an override may.
_ALIGNED_BUFFER = re.compile(rb"^define .*addrspace\(1\)[^%\n]* align ", re.MULTILINE)
_NOWHERE = [1, 1]  # The position of every op in bytecode.


def run(job: Job) -> Files:
    usage = {}
    if job.target.vendor in _REPORTS:
        report, read = _REPORTS[job.target.vendor]
        usage = read(job.inputs[report].decode())
    lowered = job.inputs[max(name for name in job.inputs if name[0].isdigit())]  # The last stage's file.
    plan = launch_plan(lowered, job.target, usage)
    _add_lines(plan["functions"], json.loads(job.inputs[LOCATIONS])["ops"])
    if "machine" in plan and "kernel.o" in job.inputs:
        plan["machine"]["sha256"] = hashlib.sha256(job.inputs["kernel.o"]).hexdigest()
        plan["machine"]["unaligned"] = not _ALIGNED_BUFFER.search(job.inputs["kernel.ll"])
    return {
        "kernel.h": header_of(plan, job.target.vendor).encode(),
        "launch.json": f"{_readable_json(plan)}\n".encode(),
    }


def launch_plan(lowered: bytes, target: Target, usage: Mapping[str, Usage]) -> LaunchPlan:
    """`usage` is empty for a vendor whose tools report none."""
    with parsed(without_bodies(lowered)) as module:
        dispatches = []
        for kernel in functions_with(attributes.LAUNCH, module.operation):
            launch, config = (attributes.get(kernel, name) for name in (attributes.LAUNCH, attributes.CONFIG))
            used = usage[kernel.sym_name.value] if usage else _UNREPORTED
            dispatches.append(describe(kernel, launch, config, target, used))
        return plan_of(attributes.get(module.operation, attributes.PLAN), dispatches, target)


def plan_of(functions: list[Function], dispatches: list[Dispatch], target: Target) -> LaunchPlan:
    widest_block = max((dispatch["block"][0] for dispatch in dispatches), default=1)
    plan = LaunchPlan(
        format=FORMAT,
        target=target.name,
        max_grid=list(target.grid_limit(widest_block)),
        functions=functions,
        dispatches=dispatches,
    )
    if any(COMPUTE_UNITS in str(dispatch["grid"]) for dispatch in dispatches):
        plan["compute_units"] = target.compute_units
    if not target.traits.is_emulated:
        plan["machine"] = Machine(vendor=target.vendor, features=target.features)
        if target.triple:
            plan["machine"]["triple"] = target.triple
    return plan


def _add_lines(functions: Sequence[Function], positions: Mapping[str, list[int]]) -> None:
    """Only here, so that a comment in the source changes no earlier file."""
    lines = {name: at[0] for name, at in positions.items() if at != _NOWHERE}
    for function in functions:
        for step in every_step([*function["steps"], *function.get("argument_checks", [])]):
            if step["kind"] == "check" and step.get("source") in lines:
                step["line"] = lines[step["source"]]
        for temporary in function.get("large_temporaries", ()):
            temporary["line"] = lines.get(temporary["source"], 0)
        if "assertion_sources" in function:
            function["assertion_lines"] = [lines.get(source, 0) for source in function["assertion_sources"]]


def describe(
    kernel: ir.OpView,
    launch: dict[str, Any],
    config: dict[str, Any],
    target: Target,
    usage: Usage = _UNREPORTED,
) -> Dispatch:
    dispatch = Dispatch(
        name=kernel.sym_name.value,
        pipeline=config["pipeline"],
        grid=launch["grid"],
        block=launch["block"],
        shared_bytes=launch["shared_bytes"],
        dynamic_shared_bytes=launch["shared_bytes"] if target.traits.shared_memory_is_dynamic else 0,
        registers=usage.registers,
        spill_bytes=usage.spill_bytes,
    )
    if "instruction" in config and INSTRUCTIONS[config["instruction"]].is_tf32:
        dispatch["tf32"] = True
    if FAST_MATH in kernel.attributes:
        dispatch["fast_math"] = True
    if attributes.ROUNDINGS in kernel.attributes:
        dispatch.update(attributes.get(kernel, attributes.ROUNDINGS))
    if (missed := config.get("missed")) in config.get("declined", ()):
        dispatch["fallback"] = f"{missed} declined, as {config['declined'][missed]}"
    if "cluster" in launch:
        dispatch["cluster"] = launch["cluster"]
    if "tensor_maps" in launch:
        dispatch["tensor_maps"] = launch["tensor_maps"]
    if "parts" in launch:
        dispatch["parts"] = launch["parts"]
    if "writes" in launch:
        dispatch["writes"] = launch["writes"]
    if "subgroup_size" in launch:
        dispatch["subgroup_size"] = launch["subgroup_size"]
    return dispatch


def _readable_json(data: Any, indent: str = "", width: int = 100) -> str:
    """Lists and objects stay on one line where they fit."""
    line = json.dumps(data)
    if len(indent + line) <= width or not data or not isinstance(data, dict | list):
        return line
    inner = indent + "  "
    if isinstance(data, dict):
        items = [f"{json.dumps(key)}: {_readable_json(value, inner)}" for key, value in data.items()]
    else:
        items = [_readable_json(item, inner) for item in data]
    return f"{line[0]}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{line[-1]}"
