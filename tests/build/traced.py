"""What some code really calls and reads, to hold its rebuild key to.

`python traced.py CHECK TARGET...` runs a check on folders of those names, and prints what its key lacks.
"""

import re
import sys
import threading
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

from gpucodegen.build.cache.keys import implementation_of
from gpucodegen.build.check import Check, run_check
from gpucodegen.build.inputs.config import load_target
from gpucodegen.build.project import PACKAGE, SNAKEFILE

_OURS = f"{PACKAGE}/"
_recording = []


def _declared(name, *, reads, run, options, summary=None):
    return Check(name, run, tuple(reads), resolve_name(options)())


def _checks_of_the_rules():
    for file in sorted(SNAKEFILE.parent.glob("workflow/rules/*.smk")):
        for arguments in re.findall(r"(?ms)build\.check(\(.*?^\))", file.read_text()):
            yield eval(f"_declared{arguments}")


CHECKS = {check.name: check for check in _checks_of_the_rules()}


@cache
def _watch_for_opened_files():
    def hook(event, arguments):
        if _recording and event == "open" and not str(arguments[0]).endswith((".py", ".pyc")):
            _recording[-1].add(str(arguments[0]))

    sys.addaudithook(hook)


@contextmanager
def tracing():
    """The set then holds the files that were run or read."""
    _watch_for_opened_files()
    _recording.append(files := set())

    def note(frame, *_):
        files.add(frame.f_code.co_filename)

    sys.settrace(note)
    threading.settrace(note)
    try:
        yield files
    finally:
        sys.settrace(None)
        threading.settrace(None)
        _recording.pop()


def left_out_of_key(step, files):
    ours = {Path(file) for file in files if file.startswith(_OURS) and "__pycache__" not in file}
    return {str(file.relative_to(PACKAGE)) for file in ours - implementation_of(step).files}


if __name__ == "__main__":
    check = CHECKS[sys.argv[1]]
    for folder in map(Path, sys.argv[2:]):
        paths = [path for pattern in check.reads for path in folder.glob(pattern)]
        inputs = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        target = load_target(folder.name)
        with tracing() as used:
            run_check(check, inputs, target)
        print(*left_out_of_key(check, used))
