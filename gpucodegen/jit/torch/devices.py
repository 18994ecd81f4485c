"""What a tensor's device, and PyTorch's settings for it, mean for a build."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import torch

from gpucodegen.build.inputs.config import known_targets
from gpucodegen.build.inputs.target_names import target_named
from gpucodegen.errors import UserError
from gpucodegen.jit.torch.lowering.nodes import Node, tensors_of
from gpucodegen.jit.torch.lowering.ops import attention, attention_gradients, convolution, products
from gpucodegen.jit.torch.lowering.registry import LOWERINGS

DEVICE_TYPES = ("cpu", "cuda")  # ROCm's devices are called cuda too.

_PRODUCTS = {each.__name__: "matmul" for each in (attention, attention_gradients, products)}
_PRODUCTS[convolution.__name__] = "convolution"


@dataclass(frozen=True)
class Placement:
    target: str
    on: str | None


def placement_for(device: Any, target: str | None) -> Placement:
    if device.type == "cpu":
        return Placement(target or "cpu", None)
    return Placement(target or _target_of(device), f"gpu:{device.index or 0}")


def _target_of(device: Any) -> str:
    """An NVIDIA chip also runs what is built for an earlier one of its generation."""
    chip = torch.cuda.get_device_properties(device)
    if torch.version.hip:
        names = [chip.gcnArchName]
    else:
        names = [f"sm_{chip.major}{minor}" for minor in range(chip.minor, -1, -1)]
    known = known_targets()
    if found := next(filter(None, (target_named(name, known) for name in names)), None):
        return found
    raise UserError(
        f"{device} is {names[0]}, for which there is no target; describe it in a YAML file, "
        'and give its path as options={"target": ...}'
    )


def f32_product_in(node: Node) -> str | None:
    """Which of PyTorch's TF32 settings covers it, if any."""
    kind = _PRODUCTS.get(LOWERINGS[node.target].__module__) if node.target in LOWERINGS else None
    return kind if kind and tensors_of(node)[0].dtype == torch.float32 else None


def allows_tf32(kinds: Collection[str], placement: Placement) -> bool:
    """cuDNN's setting is on by default, so for CPU tensors it counts only together with the other."""
    if not kinds or placement.target == "cpu":
        return False
    if "convolution" in kinds and torch.backends.cudnn.conv.fp32_precision != "tf32":
        return False
    is_enough = "matmul" not in kinds and placement.on is not None
    return is_enough or bool(torch.backends.cuda.matmul.fp32_precision == "tf32")
