"""`gpucodegen diff`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpucodegen.cli import flags
from gpucodegen.errors import UserError

if TYPE_CHECKING:
    from gpucodegen.tools.inspection.diff.patches import Patch
    from gpucodegen.tools.inspection.lookup import BuiltKernel


def diff(
    old: Annotated[
        str, typer.Argument(metavar="OLD", help="A kernel, a built folder, a whole build or a file.")
    ],
    new: Annotated[
        str | None, typer.Argument(metavar="NEW", help="By default the same kernel, or the build in OUT.")
    ] = None,
    stages: Annotated[
        list[str] | None,
        typer.Option("--stage", "-s", help="The file to compare. Give two to compare those."),
    ] = None,
    targets: Annotated[
        list[str] | None, typer.Option("--target", "-t", help="Give two to compare a kernel between them.")
    ] = None,
    kernel: Annotated[str | None, typer.Option("--kernel", "-k", help="One kernel of two builds.")] = None,
    context: Annotated[int, typer.Option("--context", "-U", min=0, help="Lines around each change.")] = 3,
    exit_code: Annotated[bool, typer.Option("--exit-code", help="Exit with 1 if they differ.")] = False,
    out: flags.Out = None,
    as_json: flags.Json = False,
    configfile: flags.ConfigFile = None,
    config: flags.Config = None,
) -> None:
    """Compare two stages, targets, kernels or whole builds, whatever the numbering of their values."""
    from gpucodegen.tools.inspection.diff.patches import Patch, Version
    from gpucodegen.tools.inspection.diff.sides import is_build, kernels_to_compare, patch_of

    settings = flags.settings_from(configfile, config, out=out)
    stages, targets = stages or [], targets or []
    if new and Path(old).is_file() and Path(new).is_file():
        versions = (Version(file, Path(file).read_bytes().decode(errors="replace")) for file in (old, new))
        differs = _print_patch(Patch(*versions), context, as_json)
    elif is_build(old) and not kernel:
        if not is_build(new := new or str(settings.out)):
            raise UserError(f"{new}: holds no build to compare {old} with")
        if stages:
            raise UserError("--stage compares one kernel of the two builds; name it with --kernel")
        differs = _print_builds(Path(old), Path(new), targets, as_json)
    elif len(stages) > 2 or len(targets) > 2:
        raise UserError("give at most two of --stage, and two of --target")
    else:
        pair = kernels_to_compare(old, new, kernel, targets, settings)
        if stages:
            differs = _print_patch(patch_of(*pair, stages), context, as_json)
        elif pair[0] == pair[1]:
            raise UserError(f"{old}: compare it with what? Give --stage, two of --target, or another kernel")
        else:
            differs = _print_kernels(*pair, context, as_json)
    if differs and exit_code:
        raise typer.Exit(1)


def _print_patch(patch: "Patch", context: int, as_json: bool) -> bool:
    from gpucodegen.tools.inspection.terminal import print_json, print_lines

    if as_json:
        print_json(**patch.to_json(context))
    else:
        same = f"{patch.old.label} and {patch.new.label} are the same, but for any numbering"
        print_lines(patch.lines(context) if patch else [same])
    return bool(patch)


def _print_kernels(old: "BuiltKernel", new: "BuiltKernel", context: int, as_json: bool) -> bool:
    """How much each file differs, and how the first of them does, since the others mostly follow from it."""
    from gpucodegen.tools.inspection.diff.changes import change_between
    from gpucodegen.tools.inspection.diff.sides import patches_of
    from gpucodegen.tools.inspection.terminal import print_json, print_lines, table

    change, patches = change_between(old, new), patches_of(old, new)
    if as_json:
        print_json(**asdict(change), files=[patch.to_json(context) for patch in patches])
    else:
        rows = [(Path(patch.new.label).name, *patch.counts.values()) for patch in patches]
        print_lines([*table([("file", "removed", "added"), *rows], numeric=(1, 2)), *change.details])
        print_lines(next((["", *patch.lines(context)] for patch in patches if patch), []))
    return change.matters or any(patches)


def _print_builds(old: Path, new: Path, targets: list[str], as_json: bool) -> bool:
    from gpucodegen.tools.inspection.diff.changes import change_lines, changes_between
    from gpucodegen.tools.inspection.terminal import print_json, print_lines

    if not (changes := changes_between(old, new, targets)):
        raise UserError(f"neither {old} nor {new} is built for {', '.join(targets)}")
    if as_json:
        print_json(kernels=[asdict(change) for change in changes])
    else:
        print_lines(change_lines(changes))
    return any(change.matters for change in changes)
