"""Reading the metadata at the end of AMD assembly."""

import yaml

from gpucodegen.compiler.targets.usage import Usage

# Leaves every scalar a string, so a kernel may be called `true`. Not every PyYAML has the fast one.
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def usage_by_kernel(assembly: str) -> dict[str, Usage]:
    metadata = assembly.partition("\t.amdgpu_metadata\n")[2].partition("\t.end_amdgpu_metadata")[0]
    return {kernel[".name"]: _usage(kernel) for kernel in yaml.load(metadata, LOADER)["amdhsa.kernels"]}


def _usage(kernel: dict[str, str]) -> Usage:
    # A register parked in another register (a scalar in a lane, a vector in an accumulator) costs
    # no memory traffic, so spills count only as far as there is scratch memory to hold them.
    spill_bytes = min(4 * int(kernel[".vgpr_spill_count"]), int(kernel[".private_segment_fixed_size"]))
    return Usage(int(kernel[".vgpr_count"]), spill_bytes)
