"""Writes the folder that checks and times the corpus on a GPU machine: see docs/guides/check.md."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks import alternatives
from benchmarks.bundle.manifest import DEFAULT, FORMAT, MANIFEST, Manifest, can_be_emulated, select
from benchmarks.llm_shapes import SHAPES
from gpucodegen import UserError
from gpucodegen.build.folders.files import names_in
from gpucodegen.build.folders.output_folder import STATE, OutputFolder
from gpucodegen.build.project import RUNTIME_CODE
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.timing.candidates import BUILDS
from gpucodegen.runtime.timing.results import CANDIDATE

ROOT = Path(__file__).parents[1]
MAX_BYTES = 40_000_000
JOB = "bundle"
BINARIES = ("kernel.cubin", "kernel.hsaco", "kernel.ll")
CODE = (
    *(f"gpucodegen/{pattern}" for pattern in RUNTIME_CODE),
    "gpucodegen/emulator/**/*.py",
    "gpucodegen/emulator/**/*.ll",
    "benchmarks/llm_shapes.py",
    "benchmarks/references.py",
    "benchmarks/bundle/*.py",
)
SCRIPT = '''\
"""Checks and times the kernels in this folder. See `python run.py --help`."""

from pathlib import Path

from benchmarks.bundle.main import main

raise SystemExit(main(Path(__file__).parent))
'''


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.make_bundle", description=__doc__)
    parser.add_argument("kernels", nargs="*", help="parts of names, or globs; by default all")
    parser.add_argument("--target", default="sm_90")
    parser.add_argument("--build", type=Path, help="a build's output; by default the corpus is built first")
    parser.add_argument(
        "--also", action="append", default=[], metavar="LABEL=DIR", help="another build, to run beside it"
    )
    parser.add_argument("--candidates", type=Path, metavar="DIR", help="from `gpucodegen tune --export`")
    parser.add_argument(
        "--networks", action="store_true", help="add models, sorts and scatters; needs PyTorch"
    )
    parser.add_argument("--out", "-o", type=Path, default=ROOT / "dist" / "bundle")
    options = parser.parse_args(arguments)
    try:
        others = _labelled(options.also) | _candidates(options.candidates)
        with tempfile.TemporaryDirectory() as scratch:
            if not options.build and options.target == alternatives.TARGET:
                others = alternatives.build_alternatives(options.kernels, Path(scratch)) | others
            builds = [(DEFAULT, options.build or _build_corpus(options.target)), *others.items()]
            if not options.build:
                shapes = alternatives.build_llm_shapes(options.kernels, options.target, Path(scratch, "llm"))
                builds += [(DEFAULT, shapes)] if shapes.exists() else []
            if options.networks:
                from benchmarks.export_networks import build_networks

                builds.append((DEFAULT, build_networks(options.target, Path(scratch, DEFAULT))))
            print(make_bundle(builds, options.target, options.kernels, options.out))
    except (UserError, OSError, ModuleNotFoundError) as error:
        sys.exit(f"error: {error}")


def make_bundle(builds: Sequence[tuple[str, Path]], target: str, patterns: Sequence[str], out: Path) -> str:
    """Replaces the files of an earlier bundle, and leaves others, such as its results, where they are."""
    bundle = OutputFolder(out)
    if names_in(out) and not (bundle.record(JOB) or _is_bundle(out)):
        raise UserError(f"{out} holds something other than a bundle: choose another --out")
    found: dict[str, dict[str, Path]] = {}
    for label, folder in builds:
        found.setdefault(label, {}).update(_built_kernels(folder, target))
    built = {name for kernels in found.values() for name in kernels}
    names = select([*(name for name in SHAPES if name in built), *sorted(built - SHAPES.keys())], patterns)
    code = (file for pattern in CODE for file in sorted(ROOT.glob(pattern)))
    files = {file.relative_to(ROOT).as_posix(): file.read_bytes() for file in code}
    files["benchmarks/__init__.py"] = b""  # or any installed package of that name would win
    files["run.py"] = SCRIPT.encode()
    labels = {name: _add_kernel(name, found, files) for name in names}
    files[MANIFEST] = json.dumps(Manifest(format=FORMAT, target=target, kernels=labels), indent=1).encode()
    if (size := sum(map(len, files.values()))) > MAX_BYTES:
        raise UserError(f"the bundle would take {size / 1e6:.0f} MB, over 40 MB: name fewer kernels")
    bundle.adopt(JOB, _earlier_files(out))
    bundle.write(JOB, files)
    count = sum(map(len, labels.values()))
    return f"{count} builds of {len(names)} kernels, {size / 1e6:.1f} MB. On a GPU: python {out / 'run.py'}"


def _labelled(options: Sequence[str]) -> dict[str, Path]:
    builds: dict[str, Path] = {}
    for option in options:
        label, _, folder = option.partition("=")
        if not folder or label in (*builds, DEFAULT) or not label.replace("_", "").replace("-", "").isalnum():
            raise UserError(f"--also {option}: give LABEL=DIR, with a new label of letters, digits, - and _")
        builds[label] = Path(folder)
    return builds


def _candidates(exported: Path | None) -> dict[str, Path]:
    builds = {build.name: build for build in sorted(exported.glob(f"{BUILDS}/*"))} if exported else {}
    builds = {label: build for label, build in builds.items() if any(build.rglob(CANDIDATE))}
    if exported and not builds:
        raise UserError(f"{exported} holds no candidates: write some with `gpucodegen tune KERNEL --export`")
    return builds


def _build_corpus(target: str) -> Path:
    command = [sys.executable, "-m", "gpucodegen", "build", "kernels", "--target", target]
    if subprocess.run(command, cwd=ROOT).returncode:
        raise UserError("the corpus did not build: `--build build` bundles the kernels that did")
    return ROOT / "build"


def _built_kernels(build: Path, target: str) -> dict[str, Path]:
    root = build / target
    plans = (file.relative_to(root) for file in root.rglob("launch.json"))
    folders = {plan.parent.as_posix(): root / plan.parent for plan in plans if STATE not in plan.parts}
    if not folders:
        raise UserError(f"{root} holds no built kernel")
    return folders


def _earlier_files(out: Path) -> Iterator[str]:
    """Of a bundle without a record."""
    built = (f"kernels/**/{name}" for name in ("launch.json", *BINARIES, "constants/*.bin", CANDIDATE))
    for pattern in (*CODE, "benchmarks/__init__.py", "run.py", *built, MANIFEST) if _is_bundle(out) else ():
        yield from (file.relative_to(out).as_posix() for file in out.glob(pattern))


def _is_bundle(out: Path) -> bool:
    try:
        return json.loads((out / MANIFEST).read_bytes()).keys() == Manifest.__required_keys__
    except (OSError, ValueError, AttributeError):
        return False


def _add_kernel(name: str, found: dict[str, dict[str, Path]], bundled: dict[str, bytes]) -> list[str]:
    """Returns the labels of its builds. One that repeats another is left out."""
    distinct: dict[str, dict[str, bytes]] = {}
    for label, kernels in found.items():
        if name in kernels and (files := _files_to_run(BuiltFolder(kernels[name]))) not in distinct.values():
            distinct[label] = files
            bundled |= {f"kernels/{name}/{label}/{file}": content for file, content in files.items()}
            if (described := kernels[name] / CANDIDATE).exists():
                bundled[f"kernels/{name}/{label}/{CANDIDATE}"] = described.read_bytes()
    return list(distinct)


def _files_to_run(folder: BuiltFolder) -> dict[str, bytes]:
    constants = [each["file"] for function in folder.plan["functions"] for each in function["constants"]]
    is_small = all(map(can_be_emulated, folder.plan["functions"]))
    code = [name for name in BINARIES if (folder.path / name).exists() and (is_small or name != "kernel.ll")]
    return {name: folder.read_bytes(name) for name in ("launch.json", *code, *constants)}


if __name__ == "__main__":
    main()
