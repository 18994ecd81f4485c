"""`gpucodegen opt`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpucodegen.cli import flags
from gpucodegen.cli.overwriting import refuse_to_overwrite
from gpucodegen.errors import CompileError, UserError

if TYPE_CHECKING:
    from gpucodegen.formats.options import Options
    from gpucodegen.formats.target import Target
    from gpucodegen.tools.inspection.isolation import Isolation


def opt(
    file: Annotated[str | None, typer.Argument(metavar="FILE", help="MLIR, or - for standard input.")] = None,
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="STEP...", help="Steps, stages or upstream passes, to run in this order."),
    ] = None,
    target: Annotated[
        str | None,
        typer.Option("--target", "-t", help="By default that of the built folder that FILE is in."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", help="By default standard output.")
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the steps.")] = False,
    as_json: flags.Json = False,
    configfile: flags.ConfigFile = None,
    config: flags.Config = None,
) -> None:
    """Run any of the compiler's steps or stages, or upstream MLIR's passes, on a file."""
    from gpucodegen.build.folders.files import check_size
    from gpucodegen.build.inputs.config import load_target, target_file
    from gpucodegen.tools.inspection.highlight import for_terminal
    from gpucodegen.tools.inspection.history import options_of, target_of
    from gpucodegen.tools.inspection.isolation import Isolation
    from gpucodegen.tools.inspection.lookup import kernel_in
    from gpucodegen.tools.inspection.terminal import has_colour, print_lines

    settings = flags.settings_from(configfile, config)
    with Isolation(settings) as isolation:
        if listing:
            _list_steps(isolation, as_json)
            return
        if file is None:
            raise UserError("give a file and the steps to run on it, or --list")
        check_size(source := Path("/dev/stdin" if file == "-" else file))
        if output:
            refuse_to_overwrite([source, configfile, target_file(target) if target else None], output, "-o")
        text = sys.stdin.buffer.read() if file == "-" else source.read_bytes()
        built = kernel_in(Path(file).parent)
        chip = load_target(target) if target else target_of(built, settings) if built.target else None
        for place, name in enumerate(names or [""]):
            origin = file if place == 0 else f"{file}, after {(names or [])[place - 1]}"
            text = _apply(isolation, name, text, origin, chip, options_of(built, settings))
    if output:
        output.write_bytes(text)
    else:
        shown = text.decode(errors="replace")
        print_lines(for_terminal(shown, "out.mlir") if has_colour() else [shown.removesuffix("\n")])


def _apply(
    isolation: "Isolation", name: str, text: bytes, origin: str, target: "Target | None", options: "Options"
) -> bytes:
    from gpucodegen.tools.inspection.isolation import Crashed, Overran

    try:
        result: bytes = isolation.call(
            "gpucodegen.tools.inspection.steps.passes:apply", name, text, target, options
        )
    except CompileError as error:
        line = "".join(f":{number}" for number in error.where) if isinstance(error.where, tuple) else ""
        raise UserError(f"{origin}{line}: {error}") from None
    except Overran as error:
        raise UserError(f"{origin}: {name} {error}") from None
    except Crashed as error:
        start = isolation.call("gpucodegen.tools.inspection.steps.passes:input_of", name)
        advice = f"\n  It expects {start}, as the steps before it in its stage leave that." if start else ""
        raise UserError(f"{origin}: {name} cannot take this file\n{error}{advice}") from None
    sys.stderr.write(isolation.output)  # Some passes only print.
    return result


def _list_steps(isolation: "Isolation", as_json: bool) -> None:
    from gpucodegen.tools.inspection.terminal import print_json, print_lines, table

    steps = isolation.call("gpucodegen.tools.inspection.steps.registry:described_steps")
    if as_json:
        print_json(steps=steps)
    else:
        print_lines(
            table(
                [("stage", "step", ""), *((each["stage"], each["step"], each["summary"]) for each in steps)]
            )
        )
