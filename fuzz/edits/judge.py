"""Whether an edit is honoured: the interpreter runs the file as it stands, and the emulator its build."""

from dataclasses import dataclass
from functools import cache
from itertools import dropwhile
from pathlib import Path
from tempfile import TemporaryDirectory
from traceback import extract_tb
from typing import Any, Literal

import numpy as np

from fuzz.edits.subjects import Subject, built
from gpucodegen.build.in_process import run_stage
from gpucodegen.compiler.stages.edit_errors import Unforeseen, run_on_edit
from gpucodegen.compiler.stages.table import STAGES
from gpucodegen.devices import open_device
from gpucodegen.emulator.device import EmulatedDevice
from gpucodegen.emulator.faults import KernelFault
from gpucodegen.emulator.interpreter.device import InterpretedDevice
from gpucodegen.emulator.interpreter.faults import Unsupported
from gpucodegen.errors import CompileError
from gpucodegen.runtime.elements import Array, element
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.plan import STATUS_BUFFER
from gpucodegen.runtime.program import Program
from gpucodegen.tools.bisect.plans import StagedFolder
from gpucodegen.tools.bisect.trial import Trial

Kind = Literal["honoured", "refused", "undefined", "not run", "wrong", "crashed"]

_DYNAMIC_SIZE = 6
_FILLS = (0x3A, 0x41)  # Each byte of the outputs, before a run and before the contrary one.
_HAS_THREADS = ("5-distribute.mlir", "6-address.mlir")


@dataclass(frozen=True)
class Outcome:
    kind: Kind
    detail: str = ""
    line: int | None = None  # Of a refusal.
    changes_results: bool = False  # Those of an honoured edit differ from those of the compiler's own file.

    @property
    def is_fault(self) -> bool:
        return self.kind in ("wrong", "crashed")


def judge(subject: Subject, name: str, text: str) -> Outcome:
    """`text` takes the place of the subject's file of that name."""
    try:
        files = compiled(subject, name, text)
    except Unforeseen as error:
        return Outcome("crashed", f"{error.message} at {_origin(error.__cause__)}")
    except CompileError as error:
        assert isinstance(error.where, tuple)
        return Outcome("refused", error.message, error.where[0])
    try:
        wanted, other = (_interpreted(subject, text, is_contrary) for is_contrary in (False, True))
    except KernelFault as fault:
        return Outcome("undefined", str(fault))
    except Unsupported as error:
        return Outcome("not run", f"the interpreter lacks {error}")
    for first, second in zip(wanted, other, strict=True):
        is_written = ~(_is_filled(first, _FILLS[0]) & _is_filled(second, _FILLS[1]))
        if (is_written & ~_agree(first, second, 0)).any():
            return Outcome("undefined", "its results depend on an order, or on what nothing has written")
    unedited = _unedited(subject)
    if not all(
        np.array_equal(*pair) for pair in zip(wanted, unedited, strict=True) if pair[1].dtype == np.uint8
    ):
        return Outcome("undefined", "it writes to an argument that it calls readonly")
    try:
        results = _run(subject, files)
    except KernelFault as fault:
        # The interpreter checks neither fences nor waits, so a file with threads may be at fault itself.
        return Outcome("undefined" if name in _HAS_THREADS else "wrong", str(fault))
    # Sums may be reordered, and attention and Winograd round their intermediates to the results' type.
    tolerance = max(_tolerance(each) for each in wanted)
    for number, (got, want) in enumerate(zip(results, wanted, strict=True)):
        if len(places := np.argwhere(~_agree(got, want, tolerance))):
            place = tuple(map(int, places[0]))
            problem = f"result {number} has {got[place]} at {place}, and the interpreter {want[place]}"
            return Outcome("wrong", f"{problem}; {len(places)} of {want.size} differ")
    is_same = all(_agree(*pair, tolerance).all() for pair in zip(wanted, unedited, strict=True))
    return Outcome("honoured", changes_results=not is_same)


def compiled(subject: Subject, name: str, text: str) -> dict[str, bytes]:
    target, (own, tuning) = subject.target, built(subject)
    files, last = dict(own), "kernel.ll" if target.traits.is_emulated else "launch.json"

    def run(content: bytes) -> None:
        files[name] = content
        for stage in dropwhile(lambda stage: name not in stage.inputs, STAGES[target.vendor]):
            files.update(run_stage(stage, files, target, subject.options, tuning))
            if last in files:
                return

    run_on_edit(name, text.encode(), run)
    return files


@cache
def _unedited(subject: Subject) -> list[Array]:
    return _interpreted(subject, built(subject)[0]["1-configure.mlir"].decode(), is_contrary=False)


def _interpreted(subject: Subject, text: str, is_contrary: bool) -> list[Array]:
    device = InterpretedDevice(text, subject.target.warp_size, is_contrary=is_contrary)
    return _results(_staged(subject, text.encode()), device, _FILLS[is_contrary])


def _run(subject: Subject, files: dict[str, bytes]) -> list[Array]:
    if subject.target.traits.is_emulated:
        device = EmulatedDevice(files["kernel.ll"].decode(), subject.target_name, sanitize=True)
        return _results(_staged(subject, files["7-llvm.mlir"]), device, _FILLS[0])
    with TemporaryDirectory() as scratch:
        for name in ("launch.json", "kernel.o"):
            Path(scratch, name).write_bytes(files[name])
        folder = BuiltFolder(scratch)
        return _results(folder, open_device(folder), _FILLS[0])


def _staged(subject: Subject, content: bytes) -> BuiltFolder:
    return StagedFolder(Trial(Path(), subject.target, subject.options), content)


def _results(folder: BuiltFolder, device: Any, fill: int) -> list[Array]:
    """Then come any status words, and the bytes that each argument is left with."""
    program, random = Program(folder, _Prefilled(device, fill)), np.random.default_rng(0)
    arguments = []
    for each in program.function["arguments"]:
        shape = [size if isinstance(size, int) else _DYNAMIC_SIZE for size in each["shape"]]
        dtype = element(each["type"]).stored
        # Few digits, so that sums of products are exact in any order, and no zeros to divide by.
        numbers = random.choice((-7, -5, -3, -2, 1, 2, 3, 4, 6, 7), shape)
        arguments.append((numbers if dtype.kind == "i" else numbers / 4).astype(dtype))
    call = program.prepare(*arguments)
    call.launch(check_assertions=False)
    names = [each["buffer"] for each in program.function["arguments"]]
    status = [call.buffer(STATUS_BUFFER)] if program.function["assertions"] else []
    words = [buffer.read(buffer.size).view(np.int32) for buffer in status]
    return [*call.results(), *words, *(buffer.read(buffer.size) for buffer in map(call.buffer, names))]


class _Prefilled:
    """A device whose new buffers hold one byte throughout, so that it shows which elements are written."""

    def __init__(self, device: Any, fill: int) -> None:
        self._device, self._fill, self.bind = device, fill, device.bind

    def allocate(self, name: str, size: int) -> Any:
        buffer = self._device.allocate(name, size)
        buffer.write(np.full(size, self._fill, np.uint8))
        return buffer


def _is_filled(values: Array, fill: int) -> Array:
    return np.asarray((values[..., None].copy().view(np.uint8) == fill).all(axis=-1))


def _tolerance(values: Array) -> float:
    return {"float16": 5e-3, "float32": 1e-4}.get(values.dtype.name, 0)


def _agree(got: Array, want: Array, tolerance: float) -> Array:
    """Relative to each element plus the typical magnitude of all."""
    if want.dtype.kind != "f":
        return np.asarray(got == want)
    got, want = got.astype(np.float64), want.astype(np.float64)
    sizes = np.abs(want[np.isfinite(want) & (want != 0)])
    typical = np.quantile(sizes, 0.75) if sizes.size else 1
    return np.isclose(got, want, tolerance, tolerance * typical, equal_nan=True)


def _origin(error: BaseException | None) -> str:
    frames = extract_tb(error.__traceback__) if error else []
    own = [frame for frame in frames if "gpucodegen" in Path(frame.filename).parts]
    return " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in own[:-4:-1])
