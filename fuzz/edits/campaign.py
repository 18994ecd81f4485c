"""Making and judging the edit of each seed, in a worker, since MLIR may abort on one."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from difflib import SequenceMatcher
from functools import partial
from itertools import product
from random import Random

from fuzz.edits.judge import Outcome, judge
from fuzz.edits.mutate import edited, plain
from fuzz.edits.subjects import SUBJECTS, built
from gpucodegen.build.messages.failure import crash_details
from gpucodegen.build.workers.serve import Call, Crash, Overrun, Result
from gpucodegen.build.workers.worker import Worker
from gpucodegen.formats.settings import Limits
from gpucodegen.formats.stage import Files

FILES = (
    "0-import.mlir",
    "1-configure.mlir",
    "2-tile.mlir",
    "3-vectorize.mlir",
    "4-bufferize.mlir",
    "5-distribute.mlir",
    "6-address.mlir",
)
_ATTEMPTS = 3


@dataclass(frozen=True)
class Edit:
    subject: str
    file: str
    text: str

    def __str__(self) -> str:
        return f"// edit: {self.subject} {self.file}\n{self.text}"

    @classmethod
    def parse(cls, saved: str) -> "Edit":
        header, _, text = saved.partition("\n")
        subject, file = header.split()[2:]
        return cls(subject, file, text)

    def difference(self) -> str:
        """The lines that it has changed, leaving out those where only the values' numbers have."""
        old, new = plain(built(SUBJECTS[self.subject])[0][self.file]).splitlines(), self.text.splitlines()
        shapes = [[line.translate(dict.fromkeys(b"0123456789")) for line in each] for each in (old, new)]
        first, second = [old, new] if len(old) == len(new) else shapes
        matcher = SequenceMatcher(None, first, second, autojunk=False)
        return "\n".join(
            f"{sign} {line.strip()}"
            for kind, *ends in matcher.get_opcodes()
            for sign, lines in (("-", old[ends[0] : ends[1]]), ("+", new[ends[2] : ends[3]]))
            for line in (lines if kind != "equal" else ())
        )


class Campaign:
    """Consecutive seeds go through every file of every subject."""

    def __init__(self, subjects: Sequence[str] = (), files: Sequence[str] = (), seconds: float = 120) -> None:
        self._places = [
            (name, file)
            for name, file in product(subjects or SUBJECTS, files or FILES)
            if file <= SUBJECTS[name].last_file
        ]
        Random(0).shuffle(self._places)
        self._limits = Limits(time_limit=seconds)
        self._worker = Worker(self._limits)

    def edit(self, seed: int) -> Edit:
        subject, file = self._places[seed % len(self._places)]
        for attempt in range(_ATTEMPTS):  # MLIR's parser aborts on some invalid text.
            result, output = self._run(partial(_edit, subject, file, seed + (attempt << 32)))
            if isinstance(result, dict):
                return Edit(subject, file, result[file].decode())
        raise RuntimeError(f"cannot edit {file} of {subject}: {result}\n{output}")

    def judge(self, edit: Edit) -> Outcome:
        result, output = self._run(partial(_judge, edit))
        if isinstance(result, dict):
            return Outcome(**json.loads(result["outcome"]))
        if isinstance(result, Overrun):
            return Outcome("not run", f"it {result.complaint}")
        return Outcome(
            "crashed", crash_details(result.cause if isinstance(result, Crash) else str(result), output)
        )

    def close(self) -> None:
        self._worker.close()

    def _run(self, call: Call) -> tuple[Result, str]:
        if not self._worker.is_ready():
            self._worker.close()
            self._worker = Worker(self._limits)
        return self._worker.run(call)


def _edit(subject: str, file: str, seed: int) -> Files:
    return {file: edited(built(SUBJECTS[subject])[0][file], Random(seed)).encode()}


def _judge(edit: Edit) -> Files:
    return {"outcome": json.dumps(asdict(judge(SUBJECTS[edit.subject], edit.file, edit.text))).encode()}
