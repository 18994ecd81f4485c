"""An element of attention's result, or of one of its gradients, as one expression."""

from dataclasses import dataclass

from gpucodegen.compiler.frontend.graph.scalars import Loop, Reduce, Scalar
from gpucodegen.compiler.symbolic.index import Index


@dataclass(frozen=True)
class SoftmaxSources:
    """The source ops that a softmax was written with, which name the ops that take their places."""

    maximum: str | None
    difference: str | None
    power: str | None
    weight_sum: str | None
    quotient: str | None


@dataclass(frozen=True, eq=False, repr=False)
class OverScores(Reduce):
    """A reduction whose terms come from products of queries and keys, which it computes and never stores."""

    product_sources: tuple[str | None, ...]  # The source op of each accumulator's product.

    @property
    def columns(self) -> frozenset[Loop]:
        """The loops that only the matrix of values has."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False, repr=False)
class Attention(OverScores):
    """The values, averaged by the softmax of the scores.

    Its loops are over the keys and over the head. Its `updates` are an element each of the queries, the
    keys and the values, and then the score. In that, the accumulator stands for a query times a key. Its
    start, if it has one, is a sink: one more score, with no value, that `sharpness` does not multiply.
    """

    softmax_sources: SoftmaxSources
    sharpness: float  # Multiplies every score.
    sharpness_source: str | None
    zeroes_masked_rows: bool  # A row with no score above minus infinity gives 0, and not NaN.
    is_decoding: bool  # It has few queries for its keys.
    gives: str  # The "average"; or for a part of the keys, the "sums", the "maximum" or the "weight_sum".
    place: tuple[Index, ...]  # If its maximum and its weight_sum are kept: this column, and this row.

    @property
    def columns(self) -> frozenset[Loop]:
        query, key, value, _ = self.updates
        return value.free_loops - query.free_loops - key.free_loops

    def giving(self, gives: str) -> "Attention":
        return self.over(self.loops, self.updates, gives)

    def over(self, loops: tuple[Loop, ...], updates: tuple[Scalar, ...], gives: str) -> "Attention":
        """For some of the keys, and so with no sink."""
        sources = self.product_sources, self.softmax_sources
        options = self.sharpness, self.sharpness_source, self.zeroes_masked_rows, self.is_decoding, gives, ()
        return Attention(loops, self.accumulators, (), updates, self.source, *(sources + options))


@dataclass(frozen=True, eq=False, repr=False)
class Rescored(OverScores):
    """A sum or a maximum of weights, each of which is any function of one or two products.

    Its first loop is the one that it reduces, and each product has one more. Its `updates` are the two
    factors of each product, the weight, and the value that the weight multiplies, if any. In the weight, an
    accumulator stands for each product. A weight that is wider than its value is multiplied as two terms.
    """

    combiner: str

    @property
    def factors(self) -> list[tuple[Scalar, ...]]:
        """Of each product: the one that a row keeps, and the one that runs along the reduced loop."""
        return [self.updates[2 * n : 2 * n + 2] for n in range(len(self.accumulators))]

    @property
    def weight(self) -> Scalar:
        return self.updates[2 * len(self.accumulators)]

    def with_weight(self, weight: Scalar) -> "Rescored":
        place = 2 * len(self.accumulators)
        updates = (*self.updates[:place], weight, *self.updates[place + 1 :])
        return Rescored(
            self.loops, self.accumulators, (), updates, self.source, self.product_sources, self.combiner
        )

    @property
    def value(self) -> Scalar | None:
        return self.updates[-1] if len(self.updates) % 2 == 0 else None

    @property
    def columns(self) -> frozenset[Loop]:
        others = (each.free_loops for each in self.updates[:-1])
        return self.value.free_loops.difference(*others) if self.value else frozenset()
