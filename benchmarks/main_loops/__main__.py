"""python -m benchmarks.main_loops: prints a table in Markdown for each target."""

import argparse
from importlib import import_module

from benchmarks.main_loops.compiled import Compiled
from benchmarks.main_loops.problems import PROBLEMS, TARGETS
from gpucodegen.build.inputs.config import load_target
from gpucodegen.compiler.performance.occupancy import occupancy
from gpucodegen.formats.target import Target

COMPILERS = ("gpucodegen", "Triton", "IREE")
HEADINGS = """\
| Kernel | Compiler | Configuration | Matrix instructions | Instructions for each | For 64 Ki products \
| Registers | Stack | Shared KiB | Warps |
| --- | --- | --- | --- | ---: | ---: | ---: | ---: | ---: | ---: |"""


def cells(compiled: Compiled, target: Target) -> list[str]:
    loop = compiled.loop
    held = occupancy(
        target, threads=compiled.threads, registers=compiled.registers, shared_bytes=compiled.shared_bytes
    )
    counted = [
        f"{loop.count} `{loop.products}`{', no loop' * loop.is_whole_kernel}",
        f"{loop.instructions / max(loop.count, 1):.2f}",
        f"{compiled.cost:.1f}",
    ]
    return [
        compiled.configuration + (f", and {loop.producer} in a producer's loop" if loop.producer else ""),
        *(counted if loop.count else ["none", "-", "-"]),
        str(compiled.registers),
        str(compiled.stack_bytes),
        f"{compiled.shared_bytes / 1024:.0f}",
        str(held.warps),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.main_loops", description=__doc__)
    parser.add_argument("--target", action="append", choices=TARGETS)
    parser.add_argument("--kernel", action="append", choices=[problem.kernel for problem in PROBLEMS])
    parser.add_argument("--compiler", action="append", choices=COMPILERS)
    parser.add_argument("--opcodes", action="store_true", help="also list each loop's commonest opcodes")
    chosen = parser.parse_args()
    try:
        compilers = {
            name: import_module(f"benchmarks.main_loops.with_{name.lower()}")
            for name in chosen.compiler or COMPILERS
        }
    except ModuleNotFoundError as missing:
        parser.error(f"{missing.name} is not installed: run `pip install -e '.[peers]'`")

    for target in map(load_target, chosen.target or TARGETS):
        print(f"\n### {target.name}\n\n{HEADINGS}")
        for problem in (each for each in PROBLEMS if not chosen.kernel or each.kernel in chosen.kernel):
            for place, (name, compiler) in enumerate(compilers.items()):
                compiled = compiler.compile_problem(problem, target)
                row = ["" if place else f"`{problem.kernel}`", name, *cells(compiled, target)]
                if chosen.opcodes:
                    row.append(", ".join(f"{n} {each}" for each, n in compiled.loop.opcodes.most_common(14)))
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
