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

from gpucodegen.build.messages.progress import ProgressBar

Outcome = Literal["built", "cached", "failed"]


@dataclass(frozen=True)
class Event:
    """The end of a job."""

    folder: str
    check: str | None  # None for a stage.
    outcome: Outcome
    message: str
    completes_folder: bool


class Reporter:
    """Jobs call this from their own threads."""

    def __init__(self, out: Path) -> None:
        """`out` is as the user typed it."""
        self.bar = ProgressBar()
        self.up_to_date: set[str] = set()
        self.expected: set[str] = set()  # The folders that jobs are to complete.
        self._out = out
        self._lock = threading.RLock()
        self._said: set[str] = set()
        self._begun: set[str] = set()
        self._compiled: set[str] = set()
        self._complete: set[str] = set()
        self._checks: dict[str, dict[str, Outcome]] = defaultdict(dict)
        # By folder and check, so that a job that is tried again counts once.
        self._failures: dict[tuple[str, str | None], str] = {}
        self._journal: Path | None = None

    def say_once(self, message: str) -> None:
        """A kernel's error is mostly the same for every target."""
        with self._lock:
            if message not in self._said:
                self._said.add(message)
                sys.stderr.write(f"{message}\n")

    def tell(self, message: str) -> None:
        """Say something that the user must see, even from a job on another machine."""
        self._log({"told": message})
        self.say_once(message)

    def finished(self, event: Event) -> None:
        with self._lock:
            self._log(asdict(event))
            if event.outcome == "failed":
                self._failures[event.folder, event.check] = event.message.splitlines()[0]
                self.say_once(event.message)
            if event.check:
                outcomes = self._checks[event.check]
                if outcomes.get(event.folder, "failed") == "failed":
                    outcomes[event.folder] = event.outcome
            else:
                self._begun.add(event.folder)
                if event.outcome == "built":
                    self._compiled.add(event.folder)
            if event.completes_folder:
                self._complete.add(event.folder)
                if not self.bar.is_wanted:
                    how = "built" if event.folder in self._compiled else "cached"
                    self.say_once(f"{how} {self._out / event.folder}")

    def write_journal(self, folder: Path) -> None:
        """For a process that does jobs on the main one's behalf, perhaps on another machine."""
        self._journal = folder / uuid.uuid4().hex

    def read_journals(self, folder: Path) -> None:
        for journal in sorted(folder.glob("*")):
            for line in journal.read_text().splitlines():
                with suppress(ValueError):  # Its job was killed.
                    entry = json.loads(line)
                    if "told" in entry:
                        self.say_once(entry["told"])
                    else:
                        self.finished(Event(**entry))

    @property
    def whole_folders(self) -> set[str]:
        return self._complete | self.up_to_date

    def summary(self) -> str:
        failures = {job: headline for job, headline in self._failures.items() if not self._succeeded(*job)}
        incomplete = sum(
            (folder, None) not in failures for folder in (self.expected | self._begun) - self._complete
        )
        others = {"up to date": len(self.up_to_date), "incomplete": incomplete}
        built, cached = self._complete & self._compiled, self._complete - self._compiled
        totals = f"{len(built)} built, {len(cached)} cached, {len(failures)} failed"
        totals += "".join(f", {count} {what}" for what, count in others.items() if count)
        counts = {name: Counter(outcomes.values()) for name, outcomes in self._checks.items()}
        lines = [f"{name}: {jobs['built']} run, {jobs['cached']} cached" for name, jobs in counts.items()]
        lines.append(totals + (":" if failures else ""))
        targets = defaultdict(list)
        for (folder, _), headline in failures.items():
            targets[headline].append(folder.partition("/")[0])
        lines += (f"  {headline} [{', '.join(sorted(names))}]" for headline, names in sorted(targets.items()))
        return "\n".join(lines)

    def _succeeded(self, folder: str, check: str | None) -> bool:
        return self._checks[check][folder] != "failed" if check else folder in self._complete

    def _log(self, entry: dict[str, object]) -> None:
        if self._journal:
            with self._lock, suppress(OSError), self._journal.open("a") as journal:
                journal.write(f"{json.dumps(entry)}\n")
