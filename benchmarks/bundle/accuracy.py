"""Judges a result by its distance from the exact one, allowing a small multiple of PyTorch's own."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

# A source may round between steps that PyTorch fuses. A dropped term of a sum costs more than this.
TYPICAL_FACTOR, WORST_FACTOR = 3, 4
# Beyond this many roundings of error PyTorch is not computing the same thing, and is no yardstick.
MAX_PEER_ROUNDINGS = 16
BEYOND_LUCK = 2**20


@dataclass(frozen=True)
class Accuracy:
    """`share` is the largest error as a share of what is allowed, or None if there is no such number."""

    problem: str | None
    share: float | None = None


class Expected:
    """One result. `terms` bounds the length of the sums in it."""

    def __init__(self, exact: Tensor, eager: Tensor, terms: int) -> None:
        self._exact, self._dtype = exact, eager.dtype
        self._typical_limit = self._worst_limit = 0.0
        if _leaves_no_choice(exact, eager):
            self._exact = eager
            return
        if not eager.is_floating_point():
            raise ValueError("PyTorch's integers differ from its own in float64")
        self._scale = exact.square().mean().sqrt().item()
        typical, errors = self._errors(eager)
        # Sums may be taken in another order, in at least 32 bits.
        reordering = _roundoff(torch.promote_types(eager.dtype, torch.float32)) * (8 + math.sqrt(terms))
        if not typical <= MAX_PEER_ROUNDINGS * (_roundoff(eager.dtype) + reordering):
            raise ValueError(f"PyTorch is itself {typical:.1e} away from its result in float64")
        self._typical_limit = TYPICAL_FACTOR * typical + reordering
        self._worst_limit = WORST_FACTOR * (errors.max().item() + reordering)

    def judge(self, result: Tensor) -> Accuracy:
        if (result.dtype, result.shape) != (self._dtype, self._exact.shape):
            wanted = f"{self._dtype}{list(self._exact.shape)}"
            return Accuracy(f"is {result.dtype}{list(result.shape)}, where PyTorch's is {wanted}")
        if not self._worst_limit:
            problem = self._first_wrong(result, result != self._exact)
            return Accuracy(problem, None if problem else 0.0)
        typical, errors = self._errors(result)
        share = max(typical / self._typical_limit, errors.max().item() / self._worst_limit)
        problem = self._first_wrong(result, ~(errors <= self._worst_limit))  # so that NaN is wrong
        if not problem and typical > self._typical_limit:
            problem = f"has a relative error of {typical:.2e}, where {self._typical_limit:.2e} is allowed"
        return Accuracy(problem, share if math.isfinite(share) else None)

    def _errors(self, result: Tensor) -> tuple[float, Tensor]:
        """The relative error of the whole, and that of each element, where small ones count as typical."""
        difference = (result.double() - self._exact).abs_()
        typical = difference.square().mean().sqrt().item() / self._scale
        return typical, difference.div_(self._exact.abs().add_(self._scale))

    def _first_wrong(self, result: Tensor, wrong: Tensor) -> str | None:
        if not (count := int(wrong.count_nonzero())):
            return None
        position = int(wrong.reshape(-1).byte().argmax())
        index = tuple(map(int, np.unravel_index(position, tuple(wrong.shape))))
        return (
            f"has {count} of {wrong.numel()} elements wrong; the first, at {list(index)}, "
            f"is {result[index].item():.8g} and should be {self._exact[index].item():.8g}"
        )


def _leaves_no_choice(exact: Tensor, eager: Tensor) -> bool:
    """Whether PyTorch makes no error at all, or rounds only once, in too many elements for luck."""
    if eager.dtype == torch.float64:  # which is its own reference
        return False
    common = eager.dtype if eager.numel() >= BEYOND_LUCK else exact.dtype
    return torch.equal(eager.to(common), exact.to(common))


def _roundoff(dtype: torch.dtype) -> float:
    return torch.finfo(dtype).eps / 2
