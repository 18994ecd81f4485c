"""A compiled program that `verify` has passed, and the frameworks that some tests need."""

from importlib.util import find_spec
from pathlib import Path

import pytest
from compiled import Compiled

from gpucodegen.verify.folder import check_folder
from gpucodegen.verify.options import VerifyOptions

needs_jax = pytest.mark.skipif(not find_spec("jax"), reason="needs the jax extra")
needs_torch_mlir = pytest.mark.skipif(not find_spec("torch_mlir"), reason="needs the torch extra")
needs_pytorch = pytest.mark.skipif(not find_spec("torch"), reason="needs PyTorch")


def verdict_on(kernel, inputs=None, **options):
    return check_folder(Path(kernel.program.folder.path), VerifyOptions(**options), inputs)


def verified(source, target, inputs=None):
    kernel = Compiled(source, target)
    verdict = verdict_on(kernel, inputs)
    assert str(verdict).startswith("passed whole"), verdict
    return kernel
