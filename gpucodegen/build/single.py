"""Compiling one file, with no Snakemake and no cache."""

import sys
from collections.abc import Sequence
from pathlib import Path

from gpucodegen.build.blame import blaming_edits
from gpucodegen.build.compilation import Compilation
from gpucodegen.build.config import load_target
from gpucodegen.build.corpus import kernel_name
from gpucodegen.build.failure import StageFailure
from gpucodegen.build.folder import write_outputs
from gpucodegen.build.keys import digest
from gpucodegen.build.overrides import Overrides
from gpucodegen.build.programs import NO_LINKER, lacks_linker, runnable_stages
from gpucodegen.build.resuming import files_until, intermediate_in, other_target
from gpucodegen.build.tuning import TuningFiles
from gpucodegen.build.worker import Worker
from gpucodegen.errors import UserError
from gpucodegen.model.settings import Settings
from gpucodegen.stages.table import EVERY_STAGE, SOURCE, Stage


def compile_file(typed: str, typed_target: str, out: Path, settings: Settings, made_by: str | None) -> None:
    """`made_by` names the stage whose file this is, where the file's name does not."""
    file, target = Path(typed), load_target(typed_target)
    if file.is_dir():
        raise UserError(f"{file}: is a folder; `gpucodegen build` compiles those")
    start = intermediate_in(file, made_by)
    outputs = (name for stage in EVERY_STAGE for name in stage.outputs if name != start)
    if file.resolve() in map(out.resolve().joinpath, outputs):
        raise UserError(f"{file}: would be overwritten; give -o another folder")
    # An intermediate's errors are told at the lines of the source beside it, whose ops it names.
    source = str(file.with_name(SOURCE)) if start and file.with_name(SOURCE).is_file() else typed
    tuning = TuningFiles(settings.tuning, [target.name])
    entries = tuning.entries(tuning.kernel_of(_as_source(file, start), settings.kernels), target.name)
    overrides = None if start else _overrides_of(file, settings.overrides / target.name, settings.kernels)
    compilation = Compilation(
        Path(source), out, target, settings.options, entries, source, typed_target, settings.tuning, overrides
    )
    if overrides and overrides.folder.resolve() == out.resolve():
        raise UserError(f"{out}: holds overrides, which would be overwritten; give -o another folder")
    done = _take_earlier_files(compilation, start, file) if start else 0
    with Worker(settings, fork=True) as worker:
        _run(compilation, runnable_stages(target)[done:], {start: file} if start else {}, worker)
    if lacks_linker(target):
        print(NO_LINKER, file=sys.stderr)


def _run(compilation: Compilation, stages: Sequence[Stage], edits: dict[str, Path], worker: Worker) -> None:
    for stage in stages:
        inputs = compilation.read_inputs(stage)
        compilation.discard_from(stage)
        try:
            product = compilation.run(stage, inputs, worker)
        except StageFailure as failure:
            raise blaming_edits(failure, stage, inputs, edits, worker) from None
        overridden = compilation.overridden(stage, product.files)
        write_outputs(compilation.folder, stage, overridden.files)
        sys.stderr.write(product.output)
        if overrides := compilation.overrides:
            for name, replaced in overridden.replaced.items():
                print(overrides.note(name, replaced), file=sys.stderr)
                if digest(overridden.files[name]) != replaced:
                    edits[name] = overrides.typed / name


def _take_earlier_files(compilation: Compilation, start: str, file: Path) -> int:
    """Returns how many stages they stand for."""
    earlier = files_until(start, file, compilation.target)
    if warning := other_target(start, file, compilation.target):
        print(warning, file=sys.stderr)
    *_, last = earlier
    if file.parent.resolve() != compilation.folder.resolve():
        compilation.discard_from(next(iter(earlier)))
        for stage, files in earlier.items():
            write_outputs(compilation.folder, stage, files)
    elif file.name != start:
        write_outputs(compilation.folder, last, {start: earlier[last][start]})
    return len(earlier)


def _as_source(file: Path, start: str | None) -> Path:
    """A built folder is named after its kernel, so the kernel's tuning applies to a 0-import.mlir in it."""
    return Path(f"{file.absolute().parent}.mlir") if start else file


def _overrides_of(source: Path, root: Path, corpus: Path) -> Overrides | None:
    """By the file's path under `corpus`, or else by the longest end of its path that has any."""
    source = source.parent.resolve() / source.name
    ends = [Path(*source.parts[start:]) for start in range(1, len(source.parts))]
    if source.is_relative_to(corpus.resolve()):
        ends = [source.relative_to(corpus.resolve())]
    found = (Overrides(root / kernel_name(end), root / kernel_name(end)) for end in ends)
    return next((each for each in found if each.names), None)
