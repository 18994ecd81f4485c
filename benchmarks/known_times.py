"""The times that GPUs are known to take: the libraries' on an H100, and our own kernels' on an H200."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.llm_shapes import Decode, Linear, Prefill
from gpucodegen.build.in_process import compile_in_process
from gpucodegen.build.inputs.config import load_target
from gpucodegen.runtime.folder import BuiltFolder

ROOT = Path(__file__).parents[1]
H100 = load_target("sm_90")
assert H100.peak
H200 = H100.model_copy(update={"peak": H100.peak.model_copy(update={"gigabytes_per_second": 4800})})
TABLES = {"linear": Linear, "prefill": Prefill, "decode": Decode}
TABLES_HELP = (
    "a folder with linear.csv (m, n, k, microseconds), and prefill.csv and decode.csv "
    "(batch, heads, kv_heads, head_size, keys, microseconds)"
)


class LibraryTime(NamedTuple):
    shape: Linear | Prefill | Decode
    microseconds: float


def library_times(tables: Path, name: str) -> list[LibraryTime]:
    kind = TABLES[name]
    with (tables / f"{name}.csv").open() as file:
        return [
            LibraryTime(kind(*(int(row[field]) for field in kind._fields)), float(row["microseconds"]))
            for row in csv.DictReader(file)
        ]


def own_times() -> dict[str, int]:
    """Microseconds, by the kernel's name in the corpus."""
    text = (ROOT / "docs/reference/measurements.md").read_text().partition("## Speed on an H200")[2]
    rows = re.findall(r"^\| `(\S+)` \| (\d+) \|", text.partition("\n#")[0], re.M)
    return {name: int(microseconds) for name, microseconds in rows}


def corpus_source(name: str) -> bytes:
    return (ROOT / f"kernels/{name}.mlir").read_bytes()


@contextmanager
def built(source: bytes) -> Iterator[BuiltFolder]:
    with TemporaryDirectory() as scratch:
        for name, content in compile_in_process(source, H100).items():
            Path(scratch, name).write_bytes(content)
        yield BuiltFolder(scratch)
