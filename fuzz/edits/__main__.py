"""python -m fuzz.edits: judges the edits of a range of seeds, or the files that an earlier run left."""

import argparse
import sys
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

from fuzz.edits.campaign import FILES, Campaign, Edit
from fuzz.edits.subjects import SUBJECTS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m fuzz.edits", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="judge these again, instead of seeds")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000, help="of edits")
    parser.add_argument("--subject", action="append", default=[], choices=SUBJECTS, help="may be repeated")
    parser.add_argument("--file", action="append", default=[], choices=FILES, help="may be repeated")
    parser.add_argument(
        "--out", type=Path, default=Path("build/fuzz/edits"), help="the folder for what fails"
    )
    parser.add_argument("--seconds", type=float, default=30, help="that one edit may take")
    parser.add_argument("--verbose", action="store_true", help="also tell of the edits that pass")
    options, tally, faults = parser.parse_args(), Counter[str](), 0
    with (
        suppress(KeyboardInterrupt),
        closing(Campaign(options.subject, options.file, options.seconds)) as campaign,
    ):
        seeds = range(options.seed, options.seed + options.count)
        saved = [(path, Edit.parse(path.read_text())) for path in options.files]
        for path, edit in saved or ((options.out / f"{seed}.mlir", campaign.edit(seed)) for seed in seeds):
            outcome = campaign.judge(edit)
            tally[outcome.kind + ", with other results" * outcome.changes_results] += 1
            if outcome.is_fault or options.verbose:
                print(f"{path}: {edit.subject} {edit.file}: {outcome.kind} {outcome.detail}", flush=True)
            if outcome.is_fault:
                faults += 1
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(str(edit))
                print(edit.difference(), flush=True)
    print("".join(f"{count:6} {kind}\n" for kind, count in tally.most_common()), end="")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
