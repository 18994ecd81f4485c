"""What a build prints: its progress, each error once, and a summary."""

import json
import sys
import threading
import uuid
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from gpucodegen.build.progress import ProgressBar

Outcome = Literal["built", "cached", "failed"]


@dataclass(frozen=True)
class Event:
    """The end of a job."""

    folder: str
    check: str | None  # None for a stage.
    outcome: Outcome
    message: str
    completes_folder: bool


class Report:
    """Jobs call this from their own threads."""

    def __init__(self, out: Path) -> None:
        """`out` is as the user typed it."""
        self.bar = ProgressBar()
        self.up_to_date: set[str] = set()
        self.expected: set[str] = set()  # The folders that jobs are to complete.
        self._out = out
        self._lock = threading.RLock()
        self._said: set[str] = set()
        self._folders: dict[str, Outcome] = {}
        self._complete: set[str] = set()
        self._checks: dict[str, Counter[Outcome]] = defaultdict(Counter)
        self._failed_targets: dict[str, list[str]] = defaultdict(list)
        self._journal: Path | None = None

    def say_once(self, message: str) -> None:
        """A kernel's error is mostly the same for every target."""
        with self._lock:
            if message not in self._said:
                self._said.add(message)
                sys.stderr.write(f"{message}\n")

    def finished(self, event: Event) -> None:
        with self._lock:
            if self._journal:
                with suppress(OSError), self._journal.open("a") as journal:
                    journal.write(f"{json.dumps(asdict(event))}\n")
            if event.outcome == "failed":
                self._failed_targets[event.message.splitlines()[0]].append(event.folder.partition("/")[0])
                self.say_once(event.message)
            if event.check:
                self._checks[event.check][event.outcome] += 1
            elif event.outcome != "cached" or event.folder not in self._folders:
                self._folders[event.folder] = event.outcome
            if event.completes_folder:
                self._complete.add(event.folder)
                if not self.bar.is_wanted:
                    self.say_once(f"{self._folders[event.folder]} {self._out / event.folder}")

    def write_journal(self, folder: Path) -> None:
        """For a process that does jobs on the main one's behalf, perhaps on another machine."""
        self._journal = folder / uuid.uuid4().hex

    def read_journals(self, folder: Path) -> None:
        for journal in sorted(folder.glob("*")):
            for line in journal.read_text().splitlines():
                with suppress(ValueError):  # Its job was killed.
                    self.finished(Event(**json.loads(line)))

    @property
    def whole_folders(self) -> set[str]:
        return self._complete | self.up_to_date

    def summary(self) -> str:
        counts = Counter(self._folders[folder] for folder in self._complete)
        begun = self.expected.union(self._folders) - self._complete
        incomplete = sum(self._folders.get(folder) != "failed" for folder in begun)
        failed = sum(map(len, self._failed_targets.values()))
        others = {"up to date": len(self.up_to_date), "incomplete": incomplete}
        totals = f"{counts['built']} built, {counts['cached']} cached, {failed} failed"
        totals += "".join(f", {count} {what}" for what, count in others.items() if count)
        lines = [
            f"{name}: {jobs['built']} run, {jobs['cached']} cached" for name, jobs in self._checks.items()
        ]
        lines.append(totals + (":" if failed else ""))
        for headline, targets in sorted(self._failed_targets.items()):
            lines.append(f"  {headline} [{', '.join(sorted(targets))}]")
        return "\n".join(lines)
