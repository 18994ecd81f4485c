"""The format of launch.json. Plain dictionaries, so that a runtime needs only the standard library."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Literal, NotRequired, TypedDict

FORMAT = 3
# Each format only adds to the one before, so one reader serves all. Format 2 added an argument's `value` and
# the steps from Copy to Exit. Format 3 added `argument_checks` and `in_place`, which a reader must not pass
# over, `parameter`, `cluster` and `compute_units`.
READABLE_FORMATS = (1, 2, FORMAT)

# A number, or an expression in Python's syntax over named sizes: + - * // % min max, comparisons
# (worth 0 or 1), and, or, not.
Size = int | str
COMPUTE_UNITS = "compute_units"  # In a grid: how many the device has. Any other number is right, but slower.


class Tensor(TypedDict):
    """A dense, row-major view of the start of a buffer.

    `type` is MLIR's name of the element type. Integers under 8 bits take a byte each, and `index`
    takes eight. In an argument's shape, a string is the name that the actual size is bound to.
    `value` is the name that an integer argument is bound to, if sizes depend on it. `checked_as` is its
    name, as a signed number, in the function's `argument_checks`.

    An argument with a `parameter` is the model's weight of that name. Kernels write to no argument but one
    that is `in_place`, whose buffer is then a result's.
    """

    buffer: str
    type: str
    shape: list[Size]
    value: NotRequired[str]
    checked_as: NotRequired[str]
    parameter: NotRequired[str]
    in_place: NotRequired[bool]


class Allocation(TypedDict):
    buffer: str
    bytes: Size


class Constant(TypedDict):
    """`file` is relative to the built folder and holds the buffer's bytes."""

    buffer: str
    file: str


class Launch(TypedDict):
    """Run a dispatch. Its parameters are a pointer for each buffer, then a 64-bit integer for each size.

    Launches of the same code name the first one's dispatch. `alias` is a later one's own name.
    With `once`, it reads only parameters, and no other step writes its temporaries.
    """

    kind: Literal["launch"]
    dispatch: str
    buffers: list[str]
    sizes: list[Size]
    alias: NotRequired[str]
    once: NotRequired[bool]


class Check(TypedDict):
    """Stop with `message` unless `condition` holds. The values of `shown` fill the message's `{}`s.

    `source` names the op that needs it, as locations.json does. The launch stage adds that op's `line`.
    """

    kind: Literal["check"]
    condition: Size
    message: str
    shown: NotRequired[list[Size]]
    source: NotRequired[str]
    line: NotRequired[int]


class Branch(TypedDict):
    kind: Literal["branch"]
    condition: Size
    then: list["HostStep"]
    otherwise: list["HostStep"]


class Copy(TypedDict):
    """From the start of `source` to `offset` bytes into `target`, after all earlier launches."""

    kind: Literal["copy"]
    source: str
    target: str
    offset: Size
    bytes: Size


class Read(TypedDict):
    """Wait for the device, and give later sizes the buffer's first 64-bit integer as `name`."""

    kind: Literal["read"]
    buffer: str
    name: str


class Loop(TypedDict):
    """Take `body` with `counter` at 0, 1 and so on: `count` times, or else until it exits."""

    kind: Literal["loop"]
    counter: str
    count: NotRequired[Size]
    body: list["HostStep"]


class Exit(TypedDict):
    """Leave the loop in whose body it stands, if `condition` holds."""

    kind: Literal["exit"]
    condition: Size


HostStep = Launch | Check | Branch | Copy | Read | Loop | Exit

STATUS_BUFFER = "status"


class LargeTemporary(TypedDict):
    """It is `times` the size of its function's arguments and results, and has a source as a check does."""

    bytes: int
    times: int
    source: str
    line: NotRequired[int]


class Function(TypedDict):
    """The checks at the head of `steps` must pass before any other size is computed.

    A result's buffer is an output, an argument or a constant; two results may share one.
    With `assertions`, the buffer "status" holds a zeroed 32-bit word for each, which a kernel sets
    when that assertion fails. Each has a source and a line as a check does; line 0 is none.
    With `stays_in_bounds`, launches may go on after a failure: they still touch only their own buffers.
    The `argument_checks` come before any launch, and are on the values of integer arguments.
    """

    name: str
    arguments: list[Tensor]
    results: list[Tensor]
    outputs: list[Allocation]
    temporaries: list[Allocation]
    constants: list[Constant]
    assertions: list[str]
    assertion_sources: NotRequired[list[str]]
    assertion_lines: NotRequired[list[int]]
    large_temporaries: NotRequired[list[LargeTemporary]]
    stays_in_bounds: NotRequired[bool]
    argument_checks: NotRequired[list[Check]]
    steps: list[HostStep]
    demoted: NotRequired[list[list[str]]]  # Pairs: a float type of the source, and the one it computes in.


class Im2colWalk(TypedDict):
    """Along each dimension but the first and the last, windows begin at `lower` and then every `steps`, as
    far as `upper` past the last element.
    """

    lower: list[int]
    upper: list[int]
    steps: list[int]


class TensorMap(TypedDict):
    """How Hopper's copy engine sees a buffer. Lists run from the outermost dimension to the contiguous one.

    `buffer` is a position among the launch's buffers. `offset` and `strides` count elements. One copy moves
    a `box`, swizzled over `swizzle` bytes (0, 32, 64 or 128); it reads zeros outside `shape` and writes
    nothing there. With the `type` tf32, it rounds the f32s that it reads to that. With `im2col`, a box is
    so many windows by so many channels.
    """

    buffer: int
    type: str
    offset: Size
    shape: list[Size]
    strides: list[Size]
    box: list[int]
    swizzle: int
    im2col: NotRequired[Im2colWalk]


class Part(TypedDict):
    """Work that has the next `workgroups` of the grid to itself, and uses the buffers at these positions."""

    workgroups: Size
    buffers: list[int]


class Dispatch(TypedDict):
    """A kernel. Expressions in `grid` and `tensor_maps` call the launch's sizes s0, s1 and so on.

    `dynamic_shared_bytes` is the part of `shared_bytes` that the launch must ask for. Each tensor map is a
    parameter of 128 bytes, after the sizes.
    """

    name: str
    pipeline: str
    grid: list[Size]
    block: list[int]
    shared_bytes: int
    dynamic_shared_bytes: int
    registers: int
    spill_bytes: int
    cluster: NotRequired[int]  # Workgroups along x that run together. The binary tells the driver so itself.
    tf32: NotRequired[bool]  # It multiplies f32 with only 10 bits of each fraction.
    fast_math: NotRequired[bool]  # It has one of the functions that the option makes rougher.
    weights_type: NotRequired[str]  # Attention rounds its weights to this, though the source does not.
    winograd_type: NotRequired[str]  # It is a step of a Winograd convolution, whose factors have this type.
    fallback: NotRequired[str]  # Why a large dispatch is in scalar code.
    tensor_maps: NotRequired[list[TensorMap]]
    parts: NotRequired[list[Part]]  # Of products that run side by side. A launch need not know of them.
    writes: NotRequired[list[int]]  # Vulkan: the positions of the buffers that it stores to.
    subgroup_size: NotRequired[int]  # Vulkan: the least that a device may have.


class Machine(TypedDict):
    """What runs the binary of a target that has no emulator. `triple` and `features` are as in its file."""

    vendor: str
    triple: NotRequired[str]
    features: str
    sha256: NotRequired[str]  # Of kernel.o, which runs inside the calling process.
    unaligned: NotRequired[bool]  # An argument may start at any address.


class LaunchPlan(TypedDict):
    format: int
    target: str
    max_grid: list[int]
    compute_units: NotRequired[int]  # The target's, if a grid names them: for a device that has no count.
    functions: list[Function]
    dispatches: list[Dispatch]
    machine: NotRequired[Machine]


def steps_inside(step: HostStep) -> list[list[HostStep]]:
    if step["kind"] == "branch":
        return [step["then"], step["otherwise"]]
    return [step["body"]] if step["kind"] == "loop" else []


def every_step(steps: Sequence[HostStep]) -> Iterator[HostStep]:
    """Each step, and then those inside it."""
    for step in steps:
        yield step
        for inner in steps_inside(step):
            yield from every_step(inner)


def must_stop_after(function: Function, buffers: Sequence[str]) -> bool:
    """Whether a launch of these buffers may fail an assertion that the next must not pass over.

    What follows a failure is meaningless, and must not reach the arguments that are in place. A launch that
    writes one itself, as its last buffer but the status, is exempt: a model would wait in every layer.
    """
    if STATUS_BUFFER not in buffers:
        return False
    updated = {each["buffer"] for each in function["arguments"] if each.get("in_place")}
    return not function.get("stays_in_bounds") or (bool(updated) and updated.isdisjoint(buffers[-2:]))


def check_failure(check: Check) -> str:
    return _at_line(check.get("line"), check["message"])


def assertion_failures(function: Function) -> list[str]:
    """What to say for each word of the status."""
    start, lines = f"an assertion failed in {function['name']}: ", function.get("assertion_lines", [])
    return [
        _at_line(line, start + message)
        for message, line in zip(function["assertions"], chain(lines, repeat(0)), strict=False)
    ]


def _at_line(line: int | None, message: str) -> str:
    return f"source line {line}: {message}" if line else message


def has_control_flow(function: Function) -> bool:
    """Whether the host loops, copies or reads data back, and so does more than a fixed list of launches."""
    return any(step["kind"] not in ("launch", "check", "branch") for step in every_step(function["steps"]))
