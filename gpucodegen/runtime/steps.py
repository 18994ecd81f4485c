"""Turns a function's tree of steps into what a device does for one set of sizes."""

import itertools
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass

from gpucodegen.errors import UserError
from gpucodegen.runtime.device import Dim3, dim3
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.plan import (
    Branch,
    Check,
    Dispatch,
    HostStep,
    Launch,
    Loop,
    Read,
    check_failure,
    every_step,
)
from gpucodegen.runtime.sizes import evaluate, numbered


@dataclass(frozen=True)
class SizedLaunch:
    dispatch: Dispatch
    grid: Dim3
    buffers: list[str]
    sizes: list[int]


@dataclass(frozen=True)
class SizedCopy:
    source: str
    target: str
    offset: int
    size: int


Action = SizedLaunch | SizedCopy | Read


def actions(
    steps: Sequence[HostStep], known: dict[str, int], folder: BuiltFolder
) -> Generator[Action, None, bool]:
    """Run the checks, take the branches and loops, and leave out what has nothing to do.

    After a read, the caller puts its value in `known`. Returns whether the steps left their loop.
    """
    for step in steps:
        if step["kind"] == "check":
            require(step, known)
        elif step["kind"] == "branch":
            taken = step["then"] if evaluate(step["condition"], known) else step["otherwise"]
            yield from actions(taken, known, folder)
        elif step["kind"] == "loop":
            for trip in range(evaluate(step["count"], known)) if "count" in step else itertools.count():
                known[step["counter"]] = trip
                if (yield from actions(step["body"], known, folder)):
                    break
        elif step["kind"] == "exit":
            if evaluate(step["condition"], known):
                return True
        elif step["kind"] == "read":
            yield step
        elif step["kind"] == "copy":
            if size := evaluate(step["bytes"], known):
                yield SizedCopy(step["source"], step["target"], evaluate(step["offset"], known), size)
        elif launch := _size(step, known, folder):
            yield launch
    return False


def resolve(
    steps: Sequence[HostStep], known: Mapping[str, int], folder: BuiltFolder
) -> Iterator[SizedLaunch]:
    """The launches, with one trip standing for each loop, and both sides of a branch that data decides."""
    read = {step["name"]: 1 for step in every_step(steps) if step["kind"] == "read"}

    def once(steps: Sequence[HostStep]) -> list[HostStep]:
        kept: list[HostStep] = []
        for step in steps:
            if step["kind"] == "loop":
                count = f"min({step.get('count', 1)}, 1)"
                kept.append(Loop(kind="loop", counter=step["counter"], count=count, body=once(step["body"])))
            elif step["kind"] == "branch":
                then, otherwise = once(step["then"]), once(step["otherwise"])
                branch = Branch(kind="branch", condition=step["condition"], then=then, otherwise=otherwise)
                kept += [*then, *otherwise] if step["condition"] in read else [branch]
            elif step["kind"] != "exit":
                kept.append(step)
        return kept

    found = actions(once(steps), {**known, **read}, folder)
    return (action for action in found if isinstance(action, SizedLaunch))


def require(check: Check, known: Mapping[str, int]) -> None:
    if evaluate(check["condition"], known):
        return
    message = check_failure(check)
    for size in check.get("shown", []):  # Not str.format: a message may quote the user's own braces.
        message = message.replace("{}", str(evaluate(size, known)), 1)
    raise UserError(message)


def _size(launch: Launch, known: Mapping[str, int], folder: BuiltFolder) -> SizedLaunch | None:
    name = launch["dispatch"]
    dispatch = next((each for each in folder.plan["dispatches"] if each["name"] == name), None)
    if dispatch is None:
        raise folder.damaged(f"launch.json launches {name} but does not describe it")
    sizes = [evaluate(size, known) for size in launch["sizes"]]
    grid = dim3([evaluate(extent, numbered(sizes)) for extent in dispatch["grid"]])
    if 0 in grid:
        return None
    for axis, extent, limit in zip("xyz", grid, dim3(folder.plan["max_grid"]), strict=True):
        if extent < 0:
            raise UserError(f"these arguments give {name} a negative grid, {grid}: check their shapes")
        if extent > limit:
            raise UserError(
                f"{name} needs {extent} workgroups along {axis}, and {folder.plan['target']} "
                f"allows {limit}: split the arguments over several calls"
            )
    return SizedLaunch(dispatch, grid, launch["buffers"], sizes)
