"""What a verification did and found."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from textwrap import indent
from typing import Any, Literal, Self

FORMAT = 1
_WEAK_TOLERANCE = 0.5

Kind = Literal["whole", "sampled", "dispatch", "plan", "lowering"]


@dataclass
class Check:
    """One comparison.

    whole: every workgroup of a function, against the source.
    sampled: some workgroups of a function's only dispatch, against the source.
    dispatch: some workgroups of one of several dispatches, against its function in 1-configure.mlir.
    plan: those functions, chained as launch.json says, against the source. No kernel runs.
    lowering: the source as the other checks read it, against what an `oracle` makes of it. No kernel runs.
    """

    kind: Kind
    subject: str
    dispatches: list[str] = field(default_factory=list)  # Those that ran.
    workgroups_run: int = 0
    workgroups: int = 0
    elements_compared: int = 0
    elements: int = 0
    tolerance: float | None = None  # The median, over the median size of a value. None if none was finite.
    failure: str | None = None
    elements_unjudged: int = 0  # Of those compared: each has a tolerance over its own size and a typical one.
    oracle: str | None = None

    def __str__(self) -> str:
        ran = f"{self.workgroups_run:,} of {self.workgroups:,} workgroups"
        what = {
            "whole": f"every workgroup ({self.workgroups:,}) against the source",
            "sampled": f"{ran} against the source",
            "dispatch": f"{ran} against its function in 1-configure.mlir",
            "plan": "the functions of 1-configure.mlir in launch order against the source",
            "lowering": f"the source's lowering against {self.oracle}",
        }[self.kind]
        if self.failure:
            return f"FAILED {self.subject}: {what}\n{indent(self.failure, '  ')}"
        counts = f"{self.elements_compared:,} of {self.elements:,} elements{self._margin}"
        unjudged = f"; rounding leaves {self.elements_unjudged:,} open" if self.elements_unjudged else ""
        return f"{self.subject}: {what}; {counts}{unjudged}"

    @property
    def is_whole(self) -> bool:
        return self.kind == "whole" or (self.kind == "lowering" and self.elements_compared == self.elements)

    @property
    def is_weak(self) -> bool:
        """Whether almost any result would have passed."""
        return self.elements_compared > 0 and (self.tolerance is None or self.tolerance > _WEAK_TOLERANCE)

    @property
    def _margin(self) -> str:
        if self.tolerance is None:
            return ", none of them finite" if self.elements_compared else ""
        return f", tolerance {self.tolerance:.0e}" if self.tolerance else ", exact"


@dataclass
class Verdict:
    """True if something was checked and nothing failed.

    `not_run` names what the checks leave out, and `references` say what stood for the source.
    """

    checks: list[Check] = field(default_factory=list)
    not_run: list[str] = field(default_factory=list)
    references: list[str] = field(default_factory=list)

    @property
    def failures(self) -> list[str]:
        return [check.failure for check in self.checks if check.failure]

    @property
    def passed(self) -> bool:
        return bool(self.checks) and not self.failures

    @property
    def outcome(self) -> str:
        if not self.passed:
            return "FAILED"
        if self.not_run:
            return "passed in part"
        if any(check.is_weak for check in self.checks):
            return "passed weakly"
        return "passed whole" if all(check.is_whole for check in self.checks) else "passed on samples"

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        lines = [*map(str, self.checks), *(f"not run: {each}" for each in self.not_run)]
        lines += [f"reference: {each}" for each in dict.fromkeys(self.references)]
        return "\n".join([self.outcome, *(indent(line, "  ") for line in lines)])

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, "passed": self.passed, **asdict(self)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        checks = [Check(**check) for check in stored["checks"]]
        return cls(checks, stored["not_run"], stored.get("references", []))


def summarize(results: Mapping[str, Mapping[str, Any]]) -> str:
    """The close of `snakemake verify`: in full what did not simply pass, and then the counts."""
    verdicts = {name: Verdict.from_json(result) for name, result in sorted(results.items())}
    plain = ("passed whole", "passed on samples")
    outcomes = [verdict.outcome for verdict in verdicts.values()]
    details = [f"{name}: {verdict}" for name, verdict in verdicts.items() if verdict.outcome not in plain]
    counts = ", ".join(
        f"{outcomes.count(outcome)} {outcome}" for outcome in sorted(set(outcomes), reverse=True)
    )
    return "\n".join([*details, f"verify: {counts or 'nothing was checked'}"])
