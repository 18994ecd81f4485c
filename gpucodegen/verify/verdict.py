"""What a verification did and found."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from textwrap import indent
from typing import Any, Literal, Self

FORMAT = 1
_WEAK_TOLERANCE = 0.5
_DEVICES = {"emulator": "the emulator", "gpu": "a GPU", "cpu": "the CPU", "vulkan": "a Vulkan device"}

Kind = Literal["whole", "sampled", "dispatch", "plan", "lowering", "binary"]


@dataclass
class Check:
    """One comparison.

    whole: every workgroup of a function, against the source.
    sampled: some workgroups of a function's only dispatch, against the source.
    dispatch: some workgroups of one of several dispatches, against its function in 1-configure.mlir.
    plan: those functions, chained as launch.json says, against the source. No kernel runs.
    lowering: the source as the other checks read it, against what an `oracle` makes of it. No kernel runs.
    binary: that it can be loaded, and launched as launch.json says. It is recorded only if it fails.

    With `cut_points`, that many tensors on the way were compared too, and the source went on from each as it
    was found. The tolerance is then the widest from one to the next.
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
    cut_points: int = 0
    elements_real: int = 0  # Of a dispatch, compared on the values that reach it in a run of the function.
    origin: str | None = None  # The line in the user's program of the dispatch that failed.
    note: str | None = None

    def __str__(self) -> str:
        ran = f"{self.workgroups_run:,} of {self.workgroups:,} workgroups"
        what = {
            "whole": f"every workgroup ({self.workgroups:,}) against the source",
            "sampled": f"{ran} against the source",
            "dispatch": f"{ran} against its function in 1-configure.mlir",
            "plan": "the functions of 1-configure.mlir in launch order against the source",
            "lowering": f"the source's lowering against {self.oracle}",
            "binary": "loading and launching it",
        }[self.kind]
        note = indent(f"\n{self.note}", "  ") if self.note else ""
        if self.failure:
            where = f" ({self.origin})" if self.origin else ""
            return f"FAILED {self.subject}{where}: {what}\n{indent(self.failure, '  ')}{note}"
        cuts = f" and {self.cut_points:,} tensors on the way" if self.cut_points else ""
        counts = f"{self.elements_compared:,} of {self.elements:,} elements{cuts}{self._margin}"
        real = f"; {self.elements_real:,} on the values that reach it" if self.elements_real else ""
        unjudged = f"; rounding leaves {self.elements_unjudged:,} open" if self.elements_unjudged else ""
        return f"{self.subject}: {what}; {counts}{real}{unjudged}{note}"

    @property
    def is_whole(self) -> bool:
        is_all = self.elements_compared == self.elements
        return self.kind == "whole" or (self.kind in ("dispatch", "lowering") and is_all)

    @property
    def is_weak(self) -> bool:
        """Whether almost any result would have passed."""
        return self.elements_compared > 0 and (self.tolerance is None or self.tolerance > _WEAK_TOLERANCE)

    @property
    def _margin(self) -> str:
        if self.tolerance is None:
            return ", none of them finite" if self.elements_compared else ""
        scope = " from each to the next" if self.cut_points else ""
        return f", tolerance {self.tolerance:.0e}{scope}" if self.tolerance else ", exact"


@dataclass
class Verdict:
    """True if something was checked and nothing failed.

    `not_run` names what the checks leave out, and `references` say what stood for the source. `ran` has the
    files that `device` ran, and `fallbacks` the reasons why kernel.ll stood in for the binary. Where the
    binary fails, `llvm_outcome` is that of kernel.ll in the same checks.
    """

    checks: list[Check] = field(default_factory=list)
    not_run: list[str] = field(default_factory=list)
    references: list[str] = field(default_factory=list)
    ran: list[str] = field(default_factory=list)
    device: str | None = None  # None in a stored verdict that does not say.
    fallbacks: list[str] = field(default_factory=list)
    llvm_outcome: str | None = None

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

    @property
    def what_ran(self) -> str:
        return (
            f"{' and '.join(self.ran)}, on {_DEVICES[self.device]}" if self.ran and self.device else "nothing"
        )

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        lines = [*map(str, self.checks), *(f"not run: {each}" for each in self.not_run)]
        lines += [f"ran: {self.what_ran}"] if self.device else []
        lines += [f"kernel.ll was run instead of the binary: {each}" for each in self.fallbacks]
        lines += [_blame(self.llvm_outcome)] if self.llvm_outcome else []
        lines += [f"reference: {each}" for each in dict.fromkeys(self.references)]
        return "\n".join([self.outcome, *(indent(line, "  ") for line in lines)])

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, "passed": self.passed, **asdict(self)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        given = {each.name: stored[each.name] for each in fields(cls) if each.name in stored}
        given["checks"] = [Check(**check) for check in stored["checks"]]
        return cls(**given)


def _blame(llvm_outcome: str) -> str:
    if llvm_outcome == "FAILED":
        return "kernel.ll fails too, so look for the fault before the back end, with `gpucodegen bisect`"
    if llvm_outcome.startswith("passed"):
        return f"kernel.ll {llvm_outcome}, so look for the fault after it, with `gpucodegen bisect`"
    return f"kernel.ll {llvm_outcome}"


def summarize(results: Mapping[str, Mapping[str, Any]]) -> str:
    """The close of `snakemake verify`: in full what did not simply pass, what ran, and the counts."""
    verdicts = {name: Verdict.from_json(result) for name, result in sorted(results.items())}
    plain = ("passed whole", "passed on samples")
    outcomes = [verdict.outcome for verdict in verdicts.values()]
    details = [f"{name}: {verdict}" for name, verdict in verdicts.items() if verdict.outcome not in plain]
    counts = ", ".join(
        f"{outcomes.count(outcome)} {outcome}" for outcome in sorted(set(outcomes), reverse=True)
    )
    ran = Counter(verdict.what_ran for verdict in verdicts.values())
    details += [f"ran for {count}: {what}" for what, count in sorted(ran.items())]
    reasons = Counter(why for verdict in verdicts.values() for why in verdict.fallbacks)
    details += [
        f"kernel.ll was run instead of the binary for {count}: {why}" for why, count in reasons.items()
    ]
    return "\n".join([*details, f"verify: {counts or 'nothing was checked'}"])
