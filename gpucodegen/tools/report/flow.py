"""The graph of a function's launches: which reads what another has written."""

from collections.abc import Mapping, Sequence
from typing import Any

from gpucodegen.runtime.plan import STATUS_BUFFER, Function, HostStep

Writers = dict[str, set[int]]  # For each buffer, the nodes whose result it may hold.


def flow_of(function: Function, read_only: Mapping[str, Sequence[bool]]) -> list[dict[str, Any]]:
    """A node for each launch and copy, in order. `read_only` has a flag for each buffer of each dispatch."""
    nodes: list[dict[str, Any]] = []

    def add(name: str, reads: list[str], writes: list[str], when: list[str], writers: Writers) -> Writers:
        after = sorted({node for buffer in reads for node in writers.get(buffer, ())})
        nodes.append({"name": name, "reads": reads, "writes": writes, "after": after, "when": when})
        return writers | {buffer: {len(nodes) - 1} for buffer in writes}

    def visit(steps: Sequence[HostStep], when: list[str], writers: Writers) -> Writers:
        for step in steps:
            if step["kind"] == "launch":
                flags = dict(zip(step["buffers"], read_only.get(step["dispatch"], ()), strict=False))
                flags.pop(STATUS_BUFFER, None)
                reads, writes = ([name for name in flags if flags[name] is kind] for kind in (True, False))
                writers = add(step["dispatch"], reads, writes, when, writers)
            elif step["kind"] == "copy":
                writers = add("copy", [step["source"]], [step["target"]], when, writers)
            elif step["kind"] == "loop":
                count = f"{step['count']} times" if "count" in step else "in a loop"
                writers = visit(step["body"], [*when, count], writers)
            elif step["kind"] == "branch":
                one = visit(step["then"], [*when, f"if {step['condition']}"], writers)
                other = visit(step["otherwise"], [*when, "otherwise"], writers)
                writers = {name: one.get(name, set()) | other.get(name, set()) for name in one | other}
        return writers

    visit(function["steps"], [], {})
    return nodes
