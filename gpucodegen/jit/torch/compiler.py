"""Building the source of a piece, once for all graphs and processes, whether that succeeds or fails."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from gpucodegen.build.cache.keys import Key, digest, digest_of, key_of
from gpucodegen.build.cache.store import Store
from gpucodegen.build.inputs.config import load_target
from gpucodegen.build.messages.failure import StageFailure
from gpucodegen.build.programs import runnable_stages
from gpucodegen.devices import open_device
from gpucodegen.formats.settings import Settings
from gpucodegen.formats.stage import Product
from gpucodegen.jit.building import built, settings_from
from gpucodegen.jit.torch.devices import Placement
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.program import Program

_DEFAULTS = {"fuse_attention": True}  # On a CPU too, where files keep the dispatches that they had.
_POSITION = re.compile(r".*?:(\d+):\d+: ")
_LOCATION = re.compile(rb" loc\(#loc\d+\)$|^#loc.*\n", re.M)  # A graph keeps its name when its lines move.
_SIMPLEST = b"""func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = arith.negf %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
"""

_loaded: WeakValueDictionary[object, Program] = WeakValueDictionary()


class Failure(Exception):
    def __init__(self, message: str) -> None:
        position = _POSITION.match(message)
        super().__init__(message[position.end() if position else 0 :])
        self.line = int(position[1]) if position else 0


class Compiler:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self._settings = settings_from(_DEFAULTS | dict(options), "torch.compile", ("target", "out"))
        self._decides_tf32 = "allow_tf32" not in options
        self._out = Path(options["out"]).expanduser().absolute() if options.get("out") else None
        self.keeps_sources = self._out is not None
        self.target = str(options["target"]) if options.get("target") else None
        if self.target:
            load_target(self.target)

    def program(self, text: str, placement: Placement, allows_tf32: bool) -> Program:
        settings = self._settings
        if self._decides_tf32:
            settings = settings.model_copy(update={"allow_tf32": allows_tf32})
        source = text.encode()
        name = f"graph_{digest(_LOCATION.sub(b'', source))[:8]}" + "_tf32" * settings.allow_tf32
        if (program := _loaded.get(key := (digest(source), placement, settings, self._out))) is None:
            folder = self._built(source, name, placement.target, settings)
            program = _loaded[key] = Program(folder, open_device(folder, placement.on))
        return program

    def _built(self, source: bytes, name: str, target: str, settings: Settings) -> BuiltFolder:
        """The store holds only what stages made, so a failure gets an entry of its own."""
        store, key = Store.of(settings), _failure_key(source, target, settings)
        if known := store.get(key):
            raise Failure(known.output)
        try:
            if self._out:
                return _kept(source, self._out / f"{name}.mlir", target, settings)
            return built(source, target, settings)
        except StageFailure as failure:
            built(_SIMPLEST, target, settings)  # If this fails too, no op is to blame.
            if not failure.ended_worker:  # A limit or a signal may not strike again.
                store.put(key, Product({}, str(failure)))
            raise Failure(str(failure)) from None


def _kept(source: bytes, file: Path, target: str, settings: Settings) -> BuiltFolder:
    """The source lies above its built folder, where a build or a report of all the graphs finds it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(source)
    try:
        return built(file, target, settings, file.parent / Path(target).stem / file.stem)
    except StageFailure:
        file.replace(file.with_suffix(".failed"))
        raise


def _failure_key(source: bytes, name: str, settings: Settings) -> Key:
    target = load_target(name)
    stages = {
        stage.name: key_of(stage, target, settings.options, {}, {}) for stage in runnable_stages(target)
    }
    own = {"failure:": digest(source), "settings:": settings.model_dump_json()}
    return own | {f"step:{stage}": digest_of(key) for stage, key in stages.items()}
