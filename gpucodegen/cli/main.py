"""The entry point, and the list of subcommands."""

import typer

from gpucodegen.build.messages.failure import errors_end_the_run
from gpucodegen.cli.bisect import bisect
from gpucodegen.cli.build import build, explain, report
from gpucodegen.cli.cache import cache
from gpucodegen.cli.compile import compile_
from gpucodegen.cli.diff import diff
from gpucodegen.cli.opt import opt
from gpucodegen.cli.override import override
from gpucodegen.cli.profile import profile
from gpucodegen.cli.run import run
from gpucodegen.cli.show import show
from gpucodegen.cli.steps import steps
from gpucodegen.cli.tune import tune
from gpucodegen.cli.verify import verify

app = typer.Typer(
    help="Compile MLIR linalg kernels to NVIDIA and AMD GPU binaries, and run them.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_BUILDING = (build, compile_, explain, cache, run, verify)
_INSPECTING = (show, diff, steps, opt, override, bisect, profile, tune, report)
for command in (*_BUILDING, *_INSPECTING):
    app.command(command.__name__.removesuffix("_"))(command)


def main() -> None:
    with errors_end_the_run():
        app(prog_name="gpucodegen")
