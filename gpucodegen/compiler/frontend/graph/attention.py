"""An element of attention's result, as one expression."""

from dataclasses import dataclass

from gpucodegen.compiler.frontend.graph.scalars import Reduce


@dataclass(frozen=True, eq=False, repr=False)
class Attention(Reduce):
    """The values, averaged by the softmax of the scores.

    Its loops are over the keys and over the head. Its `updates` are an element each of the queries, the
    keys and the values, and then the score. In that, the accumulator stands for a query times a key.
    """

    sharpness: float  # Multiplies every score.
    zeroes_masked_rows: bool  # A row with no score above minus infinity gives 0, and not NaN.
