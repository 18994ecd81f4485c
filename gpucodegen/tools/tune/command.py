"""What `gpucodegen tune` and `snakemake tune` share."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import Console
from rich.text import Text

from gpucodegen.build.batch import Batch
from gpucodegen.runtime.timing.results import Results
from gpucodegen.tools.inspection.lookup import full_name
from gpucodegen.tools.inspection.terminal import painted, print_json, print_lines, table
from gpucodegen.tools.tune.options import TuneOptions
from gpucodegen.tools.tune.trial import Outcome, Ranking, Trial
from gpucodegen.tools.tune.tuner import tune

_SHOWN = 8


def run_rule(batch: Batch, options: TuneOptions) -> None:
    targets = dict.fromkeys(folder.compilation.target.name for folder in batch.folders())
    tune_and_tell(
        batch, [Results.read(options.timings).target] if options.timings else list(targets), options
    )


def tune_and_tell(
    batch: Batch, targets: Sequence[str], options: TuneOptions, *, as_json: bool = False
) -> None:
    kernels = [full_name(name, batch.kernels, batch.settings.kernels) for name in options.kernels]
    batch.services.snapshot.renew_doubtful_bytecode()
    outcomes = []
    for target in targets:
        for kernel in kernels or batch.kernels:
            with Console(stderr=True).status(Text(kernel)) as status:
                outcomes.append(tune(batch, target, kernel, options, lambda text: status.update(Text(text))))
            if not as_json:
                print_lines(_told(outcomes[-1], options))
    if as_json:
        print_json(kernels=list(map(_described, outcomes)))


def _told(outcome: Outcome, options: TuneOptions) -> Iterator[str]:
    how = f"time on {outcome.device}" if outcome.device else "an estimate from counters, which are not times"
    sizes = "".join(f", {name}={size}" for name, size in outcome.sizes.items())
    yield painted(f"{outcome.kernel} for {outcome.target}{sizes}: ranked by {how}", "bold")
    for ranking in outcome.rankings:
        dropped = [trial for trial in ranking.candidates if trial.dropped]
        failed = [trial for trial in dropped if not str(trial.dropped).startswith("spills")]
        yield (
            f"{painted(ranking.untuned.dispatch, 'cyan')}: {len(ranking.candidates)} tried, "
            f"{len(dropped) - len(failed)} dropped for spills, {ranking.refused} refused as illegal"
        )
        lines = _table(ranking, timed=bool(outcome.device))
        lines += (painted(f"dropped {_changes(each, ranking)}: {each.dropped}", "yellow") for each in failed)
        if winner := ranking.winner:
            lines.append(
                painted(f"winner: {_changes(winner, ranking)}; verification {ranking.verdict}", "green")
            )
        elif not options.export:
            lines.append("no candidate is clearly better than the untuned choice")
        yield from (f"  {line}" for line in lines)
    yield from (f"note: {note}" for note in outcome.notes)
    if outcome.written:
        yield f"wrote {outcome.written}, which the next build picks up"


def _table(ranking: Ranking, *, timed: bool) -> list[str]:
    rows: list[list[object]] = [
        [*(["us", "ratio"] if timed else ["estimate"]), "registers", "shared", "tuning"]
    ]
    for place, trial in enumerate(trial for trial in ranking.best_first() if not trial.dropped):
        if place < _SHOWN or trial is ranking.untuned:
            figures = [f"{trial.score:.1f}"] * timed + [f"{trial.score / ranking.untuned.score:.2f}"]
            rows.append([*figures, trial.registers, trial.shared_bytes, _changes(trial, ranking)])
    return table(rows, numeric=range(len(rows[0]) - 1))


def _changes(trial: Trial, ranking: Ranking) -> str:
    given = trial.tuning.model_dump(mode="json", exclude_none=True)
    if not given:
        return f"untuned: {trial.config['pipeline']}, workgroup_tile: {trial.config['workgroup_tile']}"
    if len(given) > 1 and given["pipeline"] == ranking.untuned.config["pipeline"]:
        del given["pipeline"]
    return ", ".join(f"{knob}: {json.dumps(value)}".replace('"', "") for knob, value in given.items())


def _described(outcome: Outcome) -> dict[str, Any]:
    def row(trial: Trial, ranking: Ranking) -> dict[str, Any]:
        scores = {"ratio": trial.score / ranking.untuned.score}
        scores |= {"microseconds": trial.score} if outcome.device else {}
        usage = {"registers": trial.registers, "shared_bytes": trial.shared_bytes}
        return (
            {"tuning": trial.tuning.given()}
            | usage
            | ({"dropped": trial.dropped} if trial.dropped else scores)
        )

    dispatches = {
        ranking.untuned.dispatch: {
            "winner": ranking.winner and ranking.winner.tuning.given(),
            "verification": ranking.verdict,
            "illegal": ranking.refused,
            "candidates": [row(trial, ranking) for trial in ranking.best_first()],
        }
        for ranking in outcome.rankings
    }
    plain = {name: value for name, value in vars(outcome).items() if name != "rankings"}
    return plain | {"ranked_by": "time" if outcome.device else "counters", "dispatches": dispatches}
