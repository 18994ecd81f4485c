"""The files that a user may put beside a kernel, named as the kernel is but for their endings."""

from collections.abc import Collection
from pathlib import Path

SCHEDULE = "source.schedule.mlir"
ROUTINES = "source.routines.ll"
BESIDE = (SCHEDULE, ROUTINES)  # As the first stage knows them, and as the built folder keeps them.


def is_source_name(name: str) -> bool:
    """Of MLIR as text or as bytecode."""
    return Path(name).suffix.lower() in (".mlir", ".mlirbc")


def path_beside(source: Path, name: str) -> Path:
    return source.with_name(source.stem + name.removeprefix("source"))


def schedules_among(names: Collection[str]) -> set[str]:
    """One that has no kernel beside it is taken for a kernel, so that a slip in its name is noticed."""
    return {path_beside(Path(name), SCHEDULE).name for name in names if is_source_name(name)} & set(names)
