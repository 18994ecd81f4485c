"""Where the files are that sit beside the package in a checkout and inside it in a wheel."""

from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
BUNDLE = PACKAGE / "bundled"

_ROOT = BUNDLE if BUNDLE.is_dir() else PACKAGE.parent
SNAKEFILE = _ROOT / "Snakefile"
PROFILE = _ROOT / "profiles" / "default"
CONFIGS = _ROOT / "configs"

# All of the package that runs a built folder on a machine without the compiler.
RUNTIME_CODE = ("__init__.py", "devices.py", "errors.py", "runtime/**/*.py", "runtime/**/*.ll")

# The files under workflow/rules/ that compile, for each value of the setting `job_per`.
COMPILING_RULES = {"stage": ("mlir", "binaries"), "kernel": ("kernel",)}


@cache
def optional_rule_files() -> list[str]:
    """The other files there, such as verify. The options of each are under its name in the config."""
    names = {file.stem for file in (_ROOT / "workflow" / "rules").glob("[!.]*.smk")}
    return sorted(names.difference(*COMPILING_RULES.values()))


def shown(path: Path) -> Path:
    """The path as a user would type it: from the current folder, if it is inside."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
