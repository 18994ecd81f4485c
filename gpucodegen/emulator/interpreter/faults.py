"""Why a function was not run to its end."""


class Unsupported(Exception):
    """The interpreter would have to guess. That says nothing of whether the file is right."""


class Fault(Exception):
    """The program does something that is undefined."""

    def __init__(self, problem: str, thread: int = 0) -> None:
        super().__init__(problem)
        self.thread = thread
        self.line: int | None = None  # Of the op, in the file.
