"""The files that a user may put beside a kernel, named as the kernel is but for their endings."""

from pathlib import Path

SCHEDULE = "source.schedule.mlir"
ROUTINES = "source.routines.ll"
BESIDE = (SCHEDULE, ROUTINES)  # As the first stage knows them, and as the built folder keeps them.


def path_beside(source: Path, name: str) -> Path:
    return source.with_name(source.stem + name.removeprefix("source"))


def is_schedule(path: Path) -> bool:
    """One that has no kernel beside it is taken for a kernel, so that a slip in its name is noticed."""
    kernel = path.name.removesuffix(SCHEDULE.removeprefix("source"))
    return kernel != path.name and path.with_name(f"{kernel}.mlir").exists()
