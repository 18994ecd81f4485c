import re
from pathlib import Path

import pytest

from gpucodegen.build.in_process import compile_in_process
from gpucodegen.errors import CompileError
from gpucodegen.formats.beside import ROUTINES
from gpucodegen.formats.options import Options
from gpucodegen.tools.inspection.steps.passes import apply

EXAMPLES = Path(__file__).parents[3] / "examples"


def test_an_edit_that_leaves_a_parallel_loop_without_a_size_is_refused():
    source, routines = ((EXAMPLES / f"argmax{end}").read_bytes() for end in (".mlir", ".routines.ll"))
    files = compile_in_process(source, "sm_90", beside={ROUTINES: routines}, until="configure")
    edited = re.sub(rb"workgroup_tile = \[.*?\]", b"workgroup_tile = []", files["1-configure.mlir"])
    with pytest.raises(CompileError, match="a size for each parallel loop"):
        apply("tile", edited, None, Options())
