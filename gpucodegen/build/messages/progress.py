"""The one progress bar that a terminal shows."""

import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress


class ProgressBar:
    """While it is up, what is written to sys.stderr appears above it."""

    def __init__(self) -> None:
        self.is_wanted = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._progress: Progress | None = None

    def show(self, done: int, total: int) -> None:
        if self.is_wanted:
            self._progress = self._progress or _started()
            self._progress.update(self._progress.task_ids[0], completed=done, total=total)

    def close(self) -> None:
        if self._progress:
            self._progress.stop()


def _started() -> "Progress":
    # Imported here, so that a build with no terminal or no job does not pay for it.
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        "jobs",
        progress.TimeElapsedColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        refresh_per_second=4,
    )
    bar.add_task("")
    bar.start()
    bar.console.show_cursor()  # Or kill -9 would leave it hidden.
    return bar
