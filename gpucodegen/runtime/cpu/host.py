"""This machine's processor, as LLVM sees it. Both the build and the runtime ask."""

import re
from dataclasses import dataclass
from functools import cache

ENTRY = "gcg_run_{}"  # The symbol in kernel.o that runs a dispatch.

# Not all that a chip has: the system's own features would tie an object to one model for nothing, and
# x86's conversions to bf16 flush subnormals.
_USEFUL = re.compile(
    r"s?sse[\d.]+|avx2?|avx512(f|vl|bw|dq|cd)|fma|f16c|bmi2?|lzcnt|popcnt|neon|fp-armv8|fullfp16|lse"
)


@dataclass(frozen=True)
class Host:
    triple: str
    chip: str
    features: frozenset[str]

    @property
    def useful_features(self) -> str:
        return ",".join(f"+{name}" for name in sorted(filter(_USEFUL.fullmatch, self.features)))


@cache
def this_host() -> Host:
    import llvmlite.binding as llvm  # Here, so that builds for GPUs start without it.

    try:
        features = frozenset(name for name, is_there in llvm.get_host_cpu_features().items() if is_there)
    except RuntimeError:  # LLVM cannot ask on every system.
        features = frozenset()
    return Host(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


def architecture_of(triple: str) -> str:
    return triple.partition("-")[0].replace("arm64", "aarch64")


def enabled(features: str) -> set[str]:
    """The names that a list such as `+avx2,-fma` turns on."""
    return {each.strip()[1:] for each in features.split(",") if each.strip().startswith("+")}
