"""The errors that users see as a message, with no traceback."""

# A line and column, which may be followed by the name of a file beside the kernel (see formats/beside.py);
# or the name of a source op ("s13") to look up in locations.json.
Position = tuple[int, int] | tuple[int, int, str]
Where = Position | str | None


class UserError(Exception):
    """Something the user can put right. The message names the cause and what to do."""


class CompileError(UserError):
    """A kernel cannot be compiled.

    Stages do not know the source's path, so whoever runs them puts `file:line:column:` in front.
    """

    def __init__(self, message: str, where: Where = None) -> None:
        super().__init__(message)
        self.message = message
        self.where = where
