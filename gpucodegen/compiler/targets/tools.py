"""Finding and running the two programs that make binaries: NVIDIA's assembler and LLVM's linker."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path

from gpucodegen.errors import CompileError, UserError

PTXAS_WHEEL = "nvidia-cuda-nvcc"
OLDEST_LINKER = 19  # Earlier ones reject the code objects of LLVM 22.


@cache
def ptxas() -> Path:
    """The wheel's ptxas and no other, since its version decides the bytes."""
    try:
        path = Path(str(metadata.distribution(PTXAS_WHEEL).locate_file("nvidia/cu13/bin/ptxas")))
    except metadata.PackageNotFoundError:
        path = None
    if path is None or not path.is_file():
        raise UserError(
            f"NVIDIA targets need ptxas: run `pip install {PTXAS_WHEEL}` (Linux only), or build for AMD"
        )
    return path


@cache
def linker() -> Path | None:
    """An ld.lld that is new enough, if the machine has one."""
    return next((path for path in _linkers() if _major_version(path) >= OLDEST_LINKER), None)


def _linkers() -> Iterator[Path]:
    """ROCm's, then the plain one on PATH, then the numbered ones there, newest first."""
    rocm = Path(os.environ.get("ROCM_PATH", "/opt/rocm"), "llvm", "bin")
    numbered = {path.name for folder in os.get_exec_path() for path in Path(folder).glob("ld.lld-[0-9]*")}
    for name in (str(rocm / "ld.lld"), "ld.lld", *sorted(numbered, reverse=True)):
        if found := shutil.which(name):
            yield Path(found).absolute()


def _major_version(lld: Path) -> int:
    version = re.search(r"LLD (\d+)", banner(lld))
    return int(version[1]) if version else 0


@cache
def banner(tool: Path) -> str:
    """What the tool says of its version."""
    try:
        return subprocess.run([tool, "--version"], capture_output=True, text=True, check=False).stdout.strip()
    except OSError:
        return ""


@dataclass(frozen=True)
class Product:
    binary: bytes
    messages: str


def run_tool(tool: Path, flags: Sequence[str], source_name: str, source: bytes) -> Product:
    """Run `tool flags source_name -o output` in a scratch folder, whose name the tool never sees."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, source_name).write_bytes(source)
        command = [str(tool), *flags, source_name, "-o", "output"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        messages = done.stdout + done.stderr
        if done.returncode != 0:
            attempt = " ".join([tool.name, *flags, source_name])
            raise CompileError(f"`{attempt}` failed with status {done.returncode}:\n{messages.rstrip()}")
        return Product(Path(folder, "output").read_bytes(), messages)
