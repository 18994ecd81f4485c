"""tm_tensor and the torch dialect, through torch-mlir's program: its bindings cannot parse tm_tensor."""

import re
import subprocess
from pathlib import Path

from gpucodegen.errors import CompileError

_FROM_TORCH = (
    "torchdynamo-export-to-torch-backend-pipeline",
    "torch-backend-to-linalg-on-tensors-backend-pipeline",
)
_ERROR = re.compile(r"^(?:<stdin>:(\d+):(\d+): )?.*?error: (.*)", re.MULTILINE)


def from_torch(source: bytes) -> str:
    """The module in generic form."""
    try:
        import torch_mlir
    except ImportError:
        raise CompileError(
            "this file is in a dialect that torch-mlir reads; pip install 'gpucodegen[torch]'"
        ) from None
    program = Path(next(iter(torch_mlir.__path__)), "_mlir_libs", "torch-mlir-opt")
    passes = (*_FROM_TORCH, "inline") if b"vtensor" in source else ("inline",)
    flags = [f"--pass-pipeline=builtin.module({','.join(passes)})", "--mlir-disable-threading"]
    flags += ["--mlir-print-op-generic", "--mlir-print-debuginfo"]
    try:
        done = subprocess.run([program, *flags], input=source, capture_output=True, check=False)
    except OSError as error:
        raise CompileError(f"cannot run torch-mlir-opt: {error.strerror}; install torch-mlir again") from None
    if done.returncode:
        found = _ERROR.search(done.stderr.decode(errors="replace"))
        where = (int(found[1]), int(found[2])) if found and found[1] else None
        message = found[3][:300] if found else f"torch-mlir-opt ended with status {done.returncode}"
        raise CompileError(f"{message}; correct the MLIR, or upgrade torch-mlir", where)
    return done.stdout.decode()
