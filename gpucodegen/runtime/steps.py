"""Turns a function's tree of steps into what a device does for one set of sizes."""

import itertools
import sys
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass

from gpucodegen.errors import UserError
from gpucodegen.runtime.device import Dim3, dim3
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.plan import (
    COMPUTE_UNITS,
    Branch,
    Check,
    Dispatch,
    HostStep,
    Launch,
    Loop,
    Read,
    Size,
    check_failure,
    every_step,
)
from gpucodegen.runtime.sizes import evaluate, numbered


@dataclass(slots=True)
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


def actions(steps: Sequence[HostStep], known: dict[str, int], folder: BuiltFolder) -> Iterator[Action]:
    """Run the checks, take the branches and loops, and leave out what has nothing to do.

    After a read, the caller puts its value in `known`.
    """
    return _Walk(known, folder).through(steps)


def grid_of(dispatch: Dispatch, sizes: Sequence[int], units: int) -> Dim3:
    named = numbered(sizes) | {COMPUTE_UNITS: units}
    return dim3([evaluate(extent, named) for extent in dispatch["grid"]])


def units_for(launch: SizedLaunch, folder: BuiltFolder, most_tiles: int) -> int:
    """Compute units enough to leave a persistent workgroup about so many tiles. Any grid is right for it."""
    tiles = grid_of(launch.dispatch, launch.sizes, sys.maxsize)[0]
    return max(folder.compute_units, tiles // most_tiles)


class _Walk(dict[Size, int]):
    """A model's layers repeat their sizes and grids, so it keeps each one's value until `known` changes."""

    def __init__(self, known: dict[str, int], folder: BuiltFolder) -> None:
        self._known, self._folder = known, folder
        self._sized: dict[tuple[Size, ...], tuple[Dispatch, Dim3, list[int]]] = {}

    def __missing__(self, size: Size) -> int:
        value = self[size] = evaluate(size, self._known)
        return value

    def through(self, steps: Sequence[HostStep]) -> Generator[Action, None, bool]:
        """Returns whether the steps left their loop."""
        for step in steps:
            if step["kind"] == "launch":
                if (sized := self._sized.get(key := (step["dispatch"], *step["sizes"]))) is None:
                    sized = self._sized[key] = self._size(step)
                dispatch, grid, sizes = sized
                if 0 not in grid:
                    yield SizedLaunch(dispatch, grid, step["buffers"], sizes)
            elif step["kind"] == "check":
                if not self[step["condition"]]:
                    require(step, self._known)
            elif step["kind"] == "branch":
                yield from self.through(step["then"] if self[step["condition"]] else step["otherwise"])
            elif step["kind"] == "loop":
                for trip in range(self[step["count"]]) if "count" in step else itertools.count():
                    self._known[step["counter"]] = trip
                    self._forget()
                    if (yield from self.through(step["body"])):
                        break
            elif step["kind"] == "exit":
                if self[step["condition"]]:
                    return True
            elif step["kind"] == "read":
                yield step
                self._forget()
            elif size := self[step["bytes"]]:
                yield SizedCopy(step["source"], step["target"], self[step["offset"]], size)
        return False

    def _forget(self) -> None:
        self.clear()
        self._sized.clear()

    def _size(self, launch: Launch) -> tuple[Dispatch, Dim3, list[int]]:
        name, plan = launch["dispatch"], self._folder.plan
        if (dispatch := self._folder.dispatches.get(name)) is None:
            raise self._folder.damaged(f"launch.json launches {name} but does not describe it")
        sizes = [self[size] for size in launch["sizes"]]
        grid = grid_of(dispatch, sizes, self._folder.compute_units)
        for axis, extent, limit in () if 0 in grid else zip("xyz", grid, dim3(plan["max_grid"]), strict=True):
            if extent < 0:
                raise UserError(f"these arguments give {name} a negative grid, {grid}: check their shapes")
            if extent > limit:
                raise UserError(
                    f"{name} needs {extent} workgroups along {axis}, and {plan['target']} "
                    f"allows {limit}: split the arguments over several calls"
                )
        return dispatch, grid, sizes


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
