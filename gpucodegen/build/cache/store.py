"""The results of jobs, by the digest of their keys, shared between builds and checkouts.

An entry is one file that is renamed into place and carries its own checksum, so the store needs no lock.
"""

import hashlib
import json
import os
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from gpucodegen.build.cache.keys import Key, digest_of
from gpucodegen.formats.settings import Settings
from gpucodegen.formats.stage import Product

_FORMAT = "store-1"
_BLOCK = 4096
_CHECKSUM_BYTES = 32
_KEPT_WHEN_FULL = 0.8  # Of the limit, so that pruning is rare.
_SECONDS_TO_WRITE = 3600  # A partial entry older than this was left by a killed build.


@dataclass(frozen=True, order=True)
class Entry:
    last_used: float
    size: int
    path: Path


class Store:
    def __init__(self, folder: Path, limit: int, warn: Callable[[str], None] = print) -> None:
        """A limit of 0 turns the store off."""
        self.folder = folder
        self.limit = limit
        self._root = folder / _FORMAT
        # Grows by a byte for each block stored, which tells the size without a walk through every entry.
        self._tally = self._root / "tally"
        self._warn = warn
        self._writable = True

    @classmethod
    def of(cls, settings: Settings, base: Path = Path(), warn: Callable[[str], None] = print) -> "Store":
        return cls(base / (settings.cache or user_cache_path("gpucodegen")), settings.cache_limit, warn)

    def get(self, key: Key) -> Product | None:
        if not self.limit:
            return None
        path = self._path(key)
        try:
            content = path.read_bytes()
        except OSError:
            return None
        body = content[_CHECKSUM_BYTES:]
        if content[:_CHECKSUM_BYTES] != _checksum(path, body):
            self._warn(f"warning: the cache in {self.folder} had a damaged entry, so that is built again")
            return None
        with suppress(OSError):
            os.utime(path)
        return _unpacked(body)

    def put(self, key: Key, product: Product) -> None:
        if not self._writable or sum(map(len, product.files.values())) >= self.limit:
            return
        path, body = self._path(key), _packed(product)
        partial = path.with_name(f"{uuid.uuid4().hex}.partial")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(_checksum(path, body) + body)
            partial.replace(path)
            self._count(_on_disk(_CHECKSUM_BYTES + len(body)))
        except OSError as error:
            self._writable = False
            self._warn(f"warning: cannot write to the cache in {self.folder}: {error.strerror}")
            with suppress(OSError):
                partial.unlink()

    def entries(self) -> list[Entry]:
        """The least recently used first."""
        return sorted(self._files("??/" + "[0-9a-f]" * 32))

    def prune(self, size: int) -> list[Entry]:
        """Remove the least recently used entries, until the rest fit in `size`. Returns the removed ones."""
        entries = self.entries()
        left, removed = sum(entry.size for entry in entries), []
        for entry in entries:
            if left <= size:
                break
            entry.path.unlink(missing_ok=True)
            left -= entry.size
            removed.append(entry)
        for partial in self._files("??/*.partial"):
            if partial.last_used < time.time() - _SECONDS_TO_WRITE:
                partial.path.unlink(missing_ok=True)
        if self._root.is_dir():
            with self._tally.open("ab") as tally:
                tally.truncate(left // _BLOCK)
        return removed

    def _count(self, size: int) -> None:
        with self._tally.open("ab", buffering=0) as tally:
            was_lost = not tally.tell()
            tally.write(bytes(size // _BLOCK))
            is_full = tally.tell() * _BLOCK > self.limit
        if is_full or was_lost:
            self.prune(int(self.limit * _KEPT_WHEN_FULL))

    def _path(self, key: Key) -> Path:
        address = digest_of(key)
        return self._root / address[:2] / address

    def _files(self, pattern: str) -> Iterator[Entry]:
        for path in self._root.glob(pattern):
            with suppress(FileNotFoundError):  # Another build is pruning too.
                status = path.stat()
                yield Entry(status.st_mtime, _on_disk(status.st_size), path)


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK


def _checksum(path: Path, body: bytes) -> bytes:
    """Covers the name too, so that no entry passes for another."""
    return hashlib.sha256(path.name.encode() + body).digest()


def _packed(product: Product) -> bytes:
    sizes = {name: len(content) for name, content in product.files.items()}
    header = json.dumps({"sizes": sizes, "output": product.output})
    return b"".join([header.encode(), b"\n", *product.files.values()])


def _unpacked(body: bytes) -> Product:
    start = body.index(b"\n") + 1
    header, files = json.loads(body[:start]), {}
    for name, size in header["sizes"].items():
        files[name] = body[start : start + size]
        start += size
    return Product(files, header["output"])
