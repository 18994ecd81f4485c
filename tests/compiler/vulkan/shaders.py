"""Compiling for Vulkan, and what running and validating need."""

import shutil
import subprocess
from functools import cache

import pytest
from compiled import Compiled
from programs import Function

from gpucodegen.build.inputs.config import load_target
from gpucodegen.errors import UserError
from gpucodegen.runtime.vulkan.driver import open_driver


def vulkan(**changes):
    return load_target("vulkan").model_copy(update=changes)


@cache
def _why_no_driver():
    try:
        open_driver(None)
    except UserError as error:
        return str(error)
    return None


def require_driver():
    if reason := _why_no_driver():
        pytest.skip(reason)
    return open_driver(None)


def validate(kernel, environment="vulkan1.1"):
    if not shutil.which("spirv-val"):
        pytest.skip("needs spirv-val, from Debian's spirv-tools")
    command = ["spirv-val", "--target-env", environment, "-"]
    done = subprocess.run(command, input=kernel.files["kernel.spv"], capture_output=True)
    if b"Invalid capability operand: 6022" in done.stderr:
        pytest.skip("this spirv-val is older than cooperative matrices, which came in 2023.4")
    assert done.returncode == 0, done.stderr.decode()


def shader(source, target=None, **options):
    """For the device that is here. It is validated too, where it can be."""
    lanes = min(require_driver().subgroup_size, 8)
    kernel = Compiled(source, target or vulkan(warp_size=lanes), **options)
    if shutil.which("spirv-val"):
        validate(kernel)
    return kernel


def each_element(lines, arrays, types, target=None):
    """`lines` maps an op on %x0, %x1... to the type of its last result, which is returned under that op."""
    f = Function()
    inputs = [f.argument(x.shape, type_) for x, type_ in zip(arrays, types, strict=True)]
    counts = [1 + ("_extended" in line or "sincos" in line) for line in lines]
    body = [f"%y{n}:{count} = {line}" for n, (line, count) in enumerate(zip(lines, counts, strict=True))]
    yielded = ", ".join(f"%y{n}#{count - 1}" for n, count in enumerate(counts))
    body.append(f"linalg.yield {yielded} : {', '.join(lines.values())}")
    subscripts, starts = ",".join("a" * len(inputs)) + "->a", [(0, type_) for type_ in lines.values()]
    results = f.generic(subscripts, inputs, "\n".join(body), *starts)
    source = f.returning(*results) if len(lines) > 1 else f.returning(results)
    return dict(zip(lines, shader(source, target, skip_pipelines=("vectorize",))(*arrays), strict=True))
