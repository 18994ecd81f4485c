"""The files of a built folder that can be read as text, by the names that users give them."""

import shutil
import subprocess
from importlib import metadata
from pathlib import Path

from gpucodegen.compiler.stages.table import EVERY_STAGE, LAUNCH, SOURCE
from gpucodegen.errors import UserError
from gpucodegen.tools.inspection.lookup import did_you_mean

SASS = "kernel.sass"  # No stage writes it: it is read out of kernel.cubin.
MACHINE = "machine"  # What a user calls the machine code, with each instruction's op beside it.
_CUBIN = "kernel.cubin"
# The last text of each kind of target, and the binary that it stands for.
ASSEMBLY = {"kernel.ptx": _CUBIN, "kernel.s": "kernel.o", "7-spirv.mlir": "kernel.spv"}
_DISASSEMBLER_WHEEL = "nvidia-cuda-nvdisasm"
CODE = (".mlir", ".ll", ".ptx", ".s")

# Each listing, in the order of the build, and the stage that makes it.
MAKERS = {
    SASS if name == _CUBIN else name: "source" if name == SOURCE else stage.name
    for stage in sorted(EVERY_STAGE, key=lambda stage: LAUNCH in stage.outputs)
    for name in stage.outputs
    if name.endswith(CODE) or name in (_CUBIN, LAUNCH)
}


def listings_in(folder: Path) -> list[str]:
    return [name for name in MAKERS if (folder / (_CUBIN if name == SASS else name)).is_file()]


def listing_named(typed: str, folder: Path) -> str:
    """By its stage, number, file or suffix: `tile`, `2`, `2-tile.mlir`, `ptx`. `asm` is the vendor's."""
    present = listings_in(folder)
    names = {alias: name for name in MAKERS for alias in _aliases(name)}
    names["asm"] = next((name for name in ASSEMBLY if name in present), "kernel.ptx")
    names[MACHINE] = machine_listing_in(folder) or (SASS if "kernel.ptx" in present else "kernel.s")
    if typed not in names:
        stages = ", ".join("sass" if name == SASS else MAKERS[name] for name in present)
        raise UserError(
            f"{typed}: no such stage; {folder} has {stages}{did_you_mean(typed, MAKERS.values())}"
        )
    if names[typed] not in present:
        raise UserError(f"{folder}: has no {names[typed]}; it has {', '.join(present) or 'no file'}")
    return names[typed]


def machine_listing_in(folder: Path) -> str | None:
    """The listing of the instructions that the chip runs. Vulkan's driver makes its own."""
    return next((name for name in listings_in(folder) if name in (SASS, "kernel.s")), None)


def stage_making(typed: str) -> str | None:
    """The name of the stage that makes the listing which is called this."""
    return next((stage for name, stage in MAKERS.items() if typed in _aliases(name)), None)


def read_listing(folder: Path, name: str) -> str:
    if name == SASS:
        return disassembled(folder / _CUBIN)
    return (folder / name).read_bytes().decode(errors="replace")


def disassembler() -> str | None:
    try:
        files = metadata.files(_DISASSEMBLER_WHEEL) or []
    except metadata.PackageNotFoundError:
        files = []
    return next((str(file.locate()) for file in files if file.name == "nvdisasm"), shutil.which("nvdisasm"))


def _aliases(name: str) -> list[str]:
    stem, _, suffix = name.rpartition(".")
    makers = [stage.name for stage in EVERY_STAGE if name in stage.outputs and name != SOURCE]
    return [name, MAKERS[name], *makers, *([suffix] if stem == "kernel" else [stem, stem.partition("-")[0]])]


def disassembled(cubin: Path, *flags: str) -> str:
    if not (tool := disassembler()):
        raise UserError(f"reading SASS needs nvdisasm: run `pip install {_DISASSEMBLER_WHEEL}`")
    done = subprocess.run(
        [tool, "--print-code", *flags, cubin.absolute()], capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise UserError(f"{cubin}: nvdisasm cannot read it: {done.stderr.strip()}")
    return done.stdout
