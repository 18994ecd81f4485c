"""What became of each candidate."""

from dataclasses import dataclass, field
from typing import Any

from gpucodegen.formats.tuning import Tuning
from gpucodegen.tools.tune.scratch_builds import Attempt


@dataclass(eq=False)
class Trial:
    """One dispatch in one configuration. It has a score, of which less is better, unless it was dropped."""

    dispatch: str
    tuning: Tuning
    attempt: Attempt
    config: dict[str, Any] = field(default_factory=dict)
    registers: int | None = None
    shared_bytes: int | None = None
    score: float = float("inf")
    dropped: str | None = None


@dataclass
class Ranking:
    untuned: Trial
    candidates: list[Trial] = field(default_factory=list)
    refused: int = 0  # Moves that selection found illegal.
    winner: Trial | None = None
    verdict: str | None = None

    def best_first(self) -> list[Trial]:
        """Of those within a percent or so, the one that the fewest moves reach."""
        trials = [self.untuned, *self.candidates]
        return sorted(trials, key=lambda trial: round(trial.score / self.untuned.score, 2))


@dataclass
class Outcome:
    kernel: str
    target: str
    sizes: dict[str, int]
    device: str | None  # That timed the candidates. None means that they are ranked by counters.
    rankings: list[Ranking] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    written: str | None = None
