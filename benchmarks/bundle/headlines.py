"""The figures that the project is judged by: our speed over each kind of peer, on the LLM shapes."""

import statistics
from collections.abc import Iterator, Mapping
from typing import Any

# For each kind of kernel: the name of a rival, and the first words of the peers whose best stands for it.
_RIVALS = {
    "llm_linear": {"cuBLAS": ("eager",), "Triton": ("triton",)},
    "llm_prefill": {"the best of flash and cuDNN": ("flash", "cudnn"), "Triton": ("triton",)},
}


def headlines(kernels: Mapping[str, Any], label: str) -> Iterator[str]:
    """`kernels` is as in results.json. Only builds that passed count."""
    for kind, rivals in _RIVALS.items():
        for rival, words in rivals.items():
            speeds = {}
            for name, kernel in kernels.items():
                build = kernel["builds"].get(label, {})
                times = [
                    each["microseconds"] for peer, each in kernel["peers"].items() if peer.startswith(words)
                ]
                if name.startswith(f"{kind}/") and times and "time" in build and not build["problem"]:
                    speeds[name] = min(times) / build["time"]["microseconds"]
            if speeds:
                mean, worst = statistics.geometric_mean(speeds.values()), min(speeds, key=speeds.__getitem__)
                yield (
                    f"{kind} against {rival}, geometric mean of {len(speeds)}: {mean:.2f}."
                    f" The lowest is {speeds[worst]:.2f}, for {worst}."
                )
