"""Reading what `ptxas -v` prints."""

import re

from gpucodegen.compiler.targets.usage import Usage

ENTRY = re.compile(r"Compiling entry function '([^']+)'")
REGISTERS = re.compile(r"Used (\d+) registers")
SPILLS = re.compile(r"(\d+) bytes spill stores")


def usage_by_kernel(log: str) -> dict[str, Usage]:
    """A kernel's section also covers the functions that it calls."""
    _, *parts = ENTRY.split(log)
    return {
        name: Usage(int(REGISTERS.findall(section)[0]), sum(map(int, SPILLS.findall(section))))
        for name, section in zip(parts[::2], parts[1::2], strict=True)
    }
