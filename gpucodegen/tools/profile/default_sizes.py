"""The dynamic sizes that `profile`, `report` and `tune` take by default, and the launches that those make."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from math import prod

from gpucodegen.errors import UserError
from gpucodegen.runtime.elements import element
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.plan import STATUS_BUFFER, Function, Size, every_step
from gpucodegen.runtime.sizes import evaluate
from gpucodegen.runtime.steps import SizedLaunch, actions, resolve
from gpucodegen.verify.solver import solve

_MOST_LAUNCHES = 1 << 16
_ELEMENTS = 1 << 24  # In the largest dynamic argument, so a matrix is 4096 by 4096.


@dataclass(frozen=True)
class Call:
    function: Function
    sizes: dict[str, int]
    launch: SizedLaunch

    def buffer_bytes(self) -> dict[str, int]:
        """Of all but the constants."""
        allocated = self.function["outputs"] + self.function["temporaries"]
        sizes = {each["buffer"]: evaluate(each["bytes"], self.sizes) for each in allocated}
        for argument in self.function["arguments"]:
            elements = prod(evaluate(extent, self.sizes) for extent in argument["shape"])
            sizes[argument["buffer"]] = elements * element(argument["type"]).stored.itemsize
        return sizes | {STATUS_BUFFER: 4 * len(self.function["assertions"])}


@dataclass(frozen=True)
class WholeCall:
    """One call of each function. With `has_unknown_trips`, a loop has one trip among the launches."""

    calls: list[Call]
    launches: list[SizedLaunch]
    has_unknown_trips: bool


def first_launches(folder: BuiltFolder, given: Mapping[str, int]) -> dict[str, Call | str]:
    """By dispatch: its first launch, or why there is none."""
    calls: dict[str, Call] = {}
    reason = "no sizes that were tried launch it"
    for function in folder.plan["functions"]:
        for sizes in _candidates(function, given):
            try:
                for launch in list(resolve(function["steps"], sizes, folder)):
                    calls.setdefault(launch.dispatch["name"], Call(function, sizes, launch))
            except UserError as refusal:
                reason = f"{function['name']} refuses the sizes {sizes}: {refusal}"
    return {each["name"]: calls.get(each["name"], reason) for each in folder.plan["dispatches"]}


def default_call(
    folder: BuiltFolder, given: Mapping[str, int]
) -> tuple[dict[str, int], dict[str, Call | str]]:
    """One set of sizes for the whole folder, which are the largest tried, and `first_launches` at those."""
    calls = (call for call in first_launches(folder, given).values() if isinstance(call, Call))
    sizes: dict[str, int] = {}
    for call in sorted(calls, key=lambda call: sum(call.sizes.values())):
        sizes |= call.sizes
    return sizes, first_launches(folder, {**given, **sizes})


def whole_call(folder: BuiltFolder, given: Mapping[str, int]) -> WholeCall:
    """At the sizes of `default_call`."""
    by_function: dict[str, Call] = {}
    for call in default_call(folder, given)[1].values():
        if isinstance(call, Call):
            by_function.setdefault(call.function["name"], call)
    launches, has_unknown_trips = list[SizedLaunch](), False
    for call in by_function.values():
        every = _every_launch(call, folder)
        launches += resolve(call.function["steps"], call.sizes, folder) if every is None else every
        has_unknown_trips |= every is None
    return WholeCall(list(by_function.values()), launches, has_unknown_trips)


def _every_launch(call: Call, folder: BuiltFolder) -> list[SizedLaunch] | None:
    """Unless data decides them, or they are too many."""
    steps = call.function["steps"]
    if any(step["kind"] == "read" for step in every_step(steps)):
        return None
    every = list(islice(actions(steps, dict(call.sizes), folder), _MOST_LAUNCHES))
    return [each for each in every if isinstance(each, SizedLaunch)] if len(every) < _MOST_LAUNCHES else None


def require_known_sizes(folder: BuiltFolder, given: Mapping[str, int]) -> None:
    names = {name for function in folder.plan["functions"] for name in _names(_shapes(function))}
    if unknown := sorted(given.keys() - names):
        known = f"its sizes are {', '.join(sorted(names))}" if names else "all its sizes are static"
        raise UserError(f"{folder.path} has no size named {unknown[0]}: {known}")


def _shapes(function: Function) -> list[list[Size]]:
    shapes = [argument["shape"] for argument in function["arguments"]]
    return [*shapes, [argument["value"] for argument in function["arguments"] if "value" in argument]]


def _names(shapes: list[list[Size]]) -> list[str]:
    return [extent for shape in shapes for extent in shape if isinstance(extent, str)]


def _candidates(function: Function, given: Mapping[str, int]) -> Iterator[dict[str, int]]:
    """A power of two for every size, and then an odd number, which takes the general variants."""
    names = _names(shapes := _shapes(function))
    free, extent = [name for name in names if name not in given], _ELEMENTS
    while extent > 2 and any(
        prod(extent if each in free else evaluate(each, given) for each in shape) > _ELEMENTS
        for shape in shapes
        if set(shape) & set(free)
    ):
        extent //= 2
    for start in (extent, extent - 1):
        yield solve(function, {name: given.get(name, start) for name in names}, fixed=given)
