"""Maps safetensors files into memory. The library of that name copies each tensor, and may not be to hand.

A file is the length of its header in 8 bytes, the header in JSON, and then the tensors' bytes.
"""

import json
import mmap
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from gpucodegen.errors import UserError
from gpucodegen.runtime.elements import Array, Element, NarrowFloat, element

_SUFFIX = ".safetensors"
_INDEX = f"model{_SUFFIX}.index.json"  # Hugging Face's list of a model's shards.
_LENGTH_BYTES, _LONGEST_HEADER = 8, 100_000_000
_TYPES = {
    "BOOL": "i1",
    "C64": "complex<f32>",
    "BF16": "bf16",
    "F8_E4M3": "f8E4M3FN",
    "F8_E8M0": "f8E8M0FNU",
    **{f"F8_{name}": f"f8{name}" for name in ("E5M2", "E4M3FNUZ", "E5M2FNUZ")},
    **{f"F{bits}": f"f{bits}" for bits in (16, 32, 64)},
    **{f"I{bits}": f"si{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"ui{bits}" for bits in (8, 16, 32, 64)},
}


@dataclass(frozen=True)
class StoredTensor:
    file: mmap.mmap
    dtype: str
    shape: tuple[int, ...]
    start: int
    size: int

    def view_for(self, wanted: Element) -> Array:
        """Read-only, and read from the file as it is used. A type that NumPy lacks is seen as its bits."""
        if self.file.size() != len(self.file):  # Reading past its end would end the process.
            raise ValueError("the file has changed since `load` opened it")
        kind = element(_TYPES[self.dtype]) if self.dtype in _TYPES else None
        if kind is None or (isinstance(kind, NarrowFloat) and kind != wanted):
            raise ValueError(f"its dtype is {kind.name if kind else self.dtype}")
        dtype = kind.stored if isinstance(kind, NarrowFloat) else kind.dtype
        if not wanted.accepts(dtype):
            raise ValueError(f"its dtype is {dtype.name}")
        return np.ndarray(self.shape, dtype, self.file, self.start)

    def release(self) -> None:
        """Take its pages out of this process, once it has been copied."""
        if self.size:
            skew = self.start % mmap.PAGESIZE
            self.file.madvise(mmap.MADV_DONTNEED, self.start - skew, self.size + skew)


def files_in(path: Path) -> list[Path]:
    """The file itself; or the shards that a folder's index lists; or else all of a folder's files."""
    if not path.is_dir():
        return [path]
    if not (index := path / _INDEX).exists():
        if found := sorted(each for each in path.iterdir() if each.suffix == _SUFFIX):
            return found
        raise UserError(f"{path} has no {_SUFFIX} file")
    try:
        shards = sorted(map(Path, set(json.loads(index.read_bytes())["weight_map"].values())))
    except OSError as error:
        raise UserError(f"cannot read {index}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise UserError(f"{index} is damaged: it needs a `weight_map` from names to files") from None
    for shard in shards:
        if shard.is_absolute() or ".." in shard.parts:
            raise UserError(f"{index} names {str(shard)!r}, which is outside its folder")
    return [path / shard for shard in shards]


def tensors_in(path: Path) -> dict[str, StoredTensor]:
    try:
        if path.exists() and not path.is_file():  # Opening a pipe would wait for a writer.
            raise UserError(f"cannot read {path}: it is not a regular file")
        with path.open("rb") as file:
            if file.read(len(pointer := b"version https://git-lfs")) == pointer:
                raise UserError(f"{path} is only a Git LFS pointer: fetch the file with `git lfs pull`")
            return _parse(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as problem:
        raise UserError(f"{path} is damaged, or is not a safetensors file: {problem}") from None


def _parse(file: mmap.mmap) -> dict[str, StoredTensor]:
    data = _LENGTH_BYTES + int.from_bytes(file[:_LENGTH_BYTES], "little")
    if data > min(len(file), _LONGEST_HEADER):
        raise ValueError("it does not start with the length of a header")
    try:
        header = json.loads(file[_LENGTH_BYTES:data])
    except (ValueError, RecursionError):
        header = None
    if not isinstance(header, dict):
        raise ValueError("its header is not a JSON object")
    notes = header.pop("__metadata__", None)
    tensors = {name: _tensor(file, data, name, entry) for name, entry in header.items()}
    end = data
    for name, tensor in sorted(tensors.items(), key=lambda pair: (pair[1].start, pair[1].size)):
        if tensor.start != end:
            raise ValueError(f"{name!r} does not start where the tensor before it ends")
        end += tensor.size
    if end != len(file):
        raise ValueError(f"it has {len(file):,} bytes, and its header describes {end:,}")
    # Of tied weights, `safetensors.torch.save_model` stores one, and notes its name under the others'.
    tied = notes.items() if isinstance(notes, dict) else ()
    return {name: tensors[kept] for name, kept in tied if isinstance(kept, str) and kept in tensors} | tensors


def _tensor(file: mmap.mmap, data: int, name: str, entry: Any) -> StoredTensor:
    match entry:
        case {"dtype": str(dtype), "shape": list(shape), "data_offsets": [start, end]} if all(
            type(number) is int and number >= 0 for number in (*shape, start, end)
        ):
            size = prod(shape) * element(_TYPES[dtype]).stored.itemsize if dtype in _TYPES else end - start
            if end - start != size or size < 0:
                raise ValueError(f"{name!r} has {end - start} bytes, which is wrong for its shape and dtype")
            return StoredTensor(file, dtype, tuple(shape), data + start, size)
    raise ValueError(f"its entry for {name!r} is malformed")
