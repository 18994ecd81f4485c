"""The inside of a worker process: takes calls on standard input, a socket, until that closes."""

import errno
import faulthandler
import gc
import os
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pickle import loads
from typing import NoReturn

from gpucodegen.errors import CompileError, UserError
from gpucodegen.formats.stage import Files

# Rewrites recurse along chains of ops, in Python and in MLIR. Only the pages that get used cost memory.
_STACK_BYTES = 512 << 20
_RECURSION_LIMIT = 50_000
# Python's default of 700 has it search for cycles many times in every stage.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000

Call = Callable[[], Files]


@dataclass(frozen=True)
class Crash:
    """A fault of the compiler's own."""

    cause: str


@dataclass(frozen=True)
class Overrun:
    """The job met a limit on time or memory."""

    complaint: str


Result = Files | CompileError | Crash | Overrun


def serve() -> NoReturn:
    connection = Connection(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # Programs that stages start must not read the calls.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Or importing NumPy starts a thread for every core.
    faulthandler.enable(2, all_threads=False)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    sys.setrecursionlimit(_RECURSION_LIMIT)
    threading.stack_size(_STACK_BYTES)
    # This thread only listens, so the worker ends with its parent even in the middle of a stage.
    stage_thread = ThreadPoolExecutor(1)
    try:
        while True:
            stage_thread.submit(_answer, connection.recv_bytes(), connection)
    except (EOFError, ConnectionError):
        os._exit(0)


def _answer(message: bytes, connection: Connection) -> None:
    try:
        connection.send(_result_of(loads(message)))
    except BaseException as error:
        traceback.print_exc()
        connection.send(Crash(_summary(error)))


def _result_of(call: Call) -> Result:
    try:
        return dict(call())
    except UserError as error:
        return CompileError(str(error), error.where if isinstance(error, CompileError) else None)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        return CompileError(f"{error.filename or 'the temporary folder'}: {error.strerror}")
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


def _summary(error: BaseException) -> str:
    frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
    return f"{type(error).__name__} at {frame.f_globals.get('__name__')}:{line}: {error}"
