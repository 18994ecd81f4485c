"""What a target file's `features` promise, beyond Vulkan 1.1 with 64-bit integers."""

from dataclasses import dataclass, fields

from gpucodegen.errors import UserError
from gpucodegen.formats.target import Target


@dataclass(frozen=True)
class Features:
    float64: bool = False
    fused_fma: bool = False  # Vulkan lets Fma round twice.
    no_contraction: bool = False  # That decoration reaches the driver. wgpu drops it.


def features_of(target: Target) -> Features:
    known = {f"+{field.name}": field.name for field in fields(Features)}
    given = [name.strip() for name in target.features.split(",") if name.strip()]
    if unknown := next((name for name in given if name not in known), None):
        raise UserError(f"{target.name} lists the feature {unknown}: choose among {', '.join(known)}")
    return Features(**{known[name]: True for name in given})
