"""Finds loops in a control-flow graph, and the main loop of a kernel in LLVM IR."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from gpucodegen.emulator.translation.syntax import NAME, without_annotations
from gpucodegen.tools.profile.instructions import matrix_instruction

Graph = Mapping[str, Sequence[str]]  # Each block's successors. The first block is the entry.


def main_loop(blocks: Mapping[str, Sequence[str]]) -> set[str]:
    """The lines of every innermost loop, and of the nearest loop around each matrix instruction.

    That takes in a producer's loop, and leaves out the epilogue of a persistent kernel.
    """
    loops, main = loops_in(blocks), set[str]()
    for loop in loops:
        own = loop.difference(*(inner for inner in loops if inner < loop))
        if own == loop or any(matrix_instruction(line) for label in own for line in blocks[label]):
            main |= loop
    return {line for label in main for line in blocks[label]}


def loops_in(blocks: Mapping[str, Sequence[str]]) -> list[set[str]]:
    return natural_loops(
        {label: re.findall(rf"label %({NAME})", "\n".join(lines)) for label, lines in blocks.items()}
    )


def natural_loops(graph: Graph) -> list[set[str]]:
    """The blocks of each loop, with those of the loops inside it."""
    predecessors = defaultdict(list)
    for block, successors in graph.items():
        for successor in successors:
            predecessors[successor].append(block)
    loops: dict[str, set[str]] = {}
    for latch, header in _back_edges(graph):
        body, pending = loops.setdefault(header, {header}), [latch]
        while pending:
            if (block := pending.pop()) not in body:
                body.add(block)
                pending += predecessors[block]
    return list(loops.values())


def _back_edges(graph: Graph) -> Iterator[tuple[str, str]]:
    """By a depth-first search, without recursion: masked accesses can make thousands of blocks."""
    entry = next(iter(graph))
    path, seen = {entry: iter(graph[entry])}, {entry}
    while path:
        block = next(reversed(path))
        if (successor := next(path[block], None)) is None:
            del path[block]
        elif successor in path:
            yield block, successor
        elif successor not in seen:
            seen.add(successor)
            path[successor] = iter(graph[successor])


def blocks_of(kernel: str) -> dict[str, list[str]]:
    """Lines are spelled as the emulator reports them."""
    lines = [without_annotations(line) for line in kernel.splitlines() if line and not line.startswith(";")]
    current: list[str] = []
    blocks: dict[str, list[str]] = {}
    for line in lines[1:-1]:
        if label := re.fullmatch(rf"({NAME}):", line):
            current = blocks[label[1]] = []
        else:
            blocks = blocks or {"": current}  # The entry block needs no label.
            current.append(line)
    return blocks
