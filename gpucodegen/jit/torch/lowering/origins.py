"""The line of the user's program that a node comes from, as an MLIR location."""

import re
from pathlib import Path

import torch

from gpucodegen.jit.torch.lowering.nodes import Node
from gpucodegen.jit.torch.lowering.scalars import quoted

_FRAME = re.compile(r'File "(.+)", line (\d+)')
_PYTORCH = f"{Path(torch.__file__).parent}/"


def location_of(node: Node) -> str:
    """Named after its module, if it has one, or else after its op."""
    frames = [each for each in _FRAME.findall(node.stack_trace or "") if not each[0].startswith(_PYTORCH)]
    modules = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack") or {}
    path, kind = next(reversed(modules.values()), ("", ""))
    path, kind = re.sub(r"^L\['\w+'\]\.?", "", path), getattr(kind, "__name__", str(kind)).rpartition(".")[2]
    name = quoted(f"{kind} {path}" if path else str(node.target))
    return f"loc({name}({quoted(frames[-1][0])}:{frames[-1][1]}:0))" if frames else f"loc({name})"
