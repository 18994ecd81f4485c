"""An element of attention's result, as one expression."""

from dataclasses import dataclass

from gpucodegen.compiler.frontend.graph.scalars import Loop, Reduce, Scalar


@dataclass(frozen=True, eq=False, repr=False)
class Attention(Reduce):
    """The values, averaged by the softmax of the scores.

    Its loops are over the keys and over the head. Its `updates` are an element each of the queries, the
    keys and the values, and then the score. In that, the accumulator stands for a query times a key. Its
    start, if it has one, is a sink: one more score, with no value, that `sharpness` does not multiply.
    """

    sharpness: float  # Multiplies every score.
    zeroes_masked_rows: bool  # A row with no score above minus infinity gives 0, and not NaN.
    is_decoding: bool  # It has few queries for its keys.
    gives: str  # The "average"; or for a part of the keys, the "sums", the "maximum" or the "weight_sum".

    def giving(self, gives: str) -> "Attention":
        return self.over(self.loops, self.updates, gives)

    def over(self, loops: tuple[Loop, ...], updates: tuple[Scalar, ...], gives: str) -> "Attention":
        """For some of the keys, and so with no sink."""
        options = self.sharpness, self.zeroes_masked_rows, self.is_decoding, gives
        return Attention(loops, self.accumulators, (), updates, self.source, *options)
