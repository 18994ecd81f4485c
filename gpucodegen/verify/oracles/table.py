"""The oracles of each dialect. Each is imported only when it is asked, as its package is an extra."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from math import inf

from gpucodegen.verify.oracles.oracle import Question, Run, Unable
from gpucodegen.verify.reference.dialects import Dialect
from gpucodegen.verify.reference.error.relaxations import Relaxations


@dataclass(frozen=True)
class Oracle:
    title: str
    package: str
    compiled: Callable[[Question], Run]
    relaxations: Relaxations
    most_cost: float = inf  # Of the whole function, in the reference's units.

    def __str__(self) -> str:
        return self.title

    @property
    def version(self) -> str:
        return f"{self.package} {metadata.version(self.package)}"

    def require_able(self, cost: int) -> None:
        if not any(metadata.distributions(name=self.package)):
            raise Unable(f"it needs the package {self.package}")
        if cost > self.most_cost:
            raise Unable("that would take too long")


def _xla(question: Question) -> Run:
    from gpucodegen.verify.oracles import xla

    return xla.compiled(question)


def _interpreter(question: Question) -> Run:
    from gpucodegen.verify.oracles import interpreter

    return interpreter.compiled(question)


def _tosa(question: Question) -> Run:
    from gpucodegen.verify.oracles import tosa

    return tosa.compiled(question)


XLA = Oracle("XLA", "jaxlib", _xla, Relaxations(is_oracle=True, flushes=True))
INTERPRETER = Oracle("StableHLO's interpreter", "jaxlib", _interpreter, Relaxations(is_oracle=True), 2e7)
TOSA = Oracle(
    "TOSA's reference model", "tosa-tools", _tosa, Relaxations(is_oracle=True, narrow_sums=True), 5e8
)

# In the order asked. XLA departs from the specification in places, and then the interpreter decides.
ORACLES = {Dialect.STABLEHLO: (XLA, INTERPRETER), Dialect.TOSA: (TOSA,)}
