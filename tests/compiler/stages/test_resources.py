import math
import operator

import pytest
from compiled import FAMILIES
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import Function

from gpucodegen.build.in_process import compile_in_process, run_stage
from gpucodegen.build.inputs.config import load_target
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.module import parsed
from gpucodegen.compiler.stages.table import stage_named
from gpucodegen.errors import CompileError
from gpucodegen.formats.options import Options


def matmul(m, n, k):
    f = Function()
    return f.returning(
        f.contract("mk,kn->mn", f.argument((m, k), "f16"), f.argument((k, n), "f16"), (0, "f32"))
    )


def centred(rows, columns, axis):
    f = Function()
    x = f.argument((rows, columns), "f32")
    total = f.reduce("arith.addf", x, [axis], 0)
    return f.returning(f.apply("arith.subf", x, total, subscripts=f"ij,{'ji'[axis]}->ij"))


def negated(*shape):
    f = Function()
    return f.returning(f.apply("arith.negf", f.argument(shape, "f32")))


@pytest.mark.parametrize("name", ["sm_80", "gfx942"])
@pytest.mark.parametrize(
    ("smaller", "options", "message"),
    [
        ({"max_shared_bytes": 64}, {}, r"needs \d+ bytes of shared memory, and the limit on \w+ is 64"),
        ({}, {"shared_memory_limit": 64}, r"needs \d+ bytes of shared memory, and the limit on \w+ is 64"),
        ({"max_threads": 16}, {}, r"needs \d+ threads in a workgroup, and the limit on \w+ is 16"),
        ({"max_grid": (1, 1, 1)}, {}, r"needs \d+ workgroups along [xy], and the limit on \w+ is 1"),
    ],
    ids=["shared memory", "option", "threads", "grid"],
)
def test_a_configuration_that_exceeds_the_target_is_refused(name, smaller, options, message):
    target = load_target(name)
    files = compile_in_process(matmul(512, 32, 16).encode(), target, until="distribute")
    with pytest.raises(CompileError, match=message):
        run_stage(
            stage_named("address", target.vendor),
            files,
            target.model_copy(update=smaller),
            Options(**options),
        )


SIZES = st.sampled_from([1, 7, 64, 100, 1024, 4097, 100_000])
SOURCES = st.one_of(
    st.builds(matmul, SIZES, SIZES, SIZES),
    st.builds(centred, SIZES, SIZES, st.integers(0, 1)),
    st.builds(negated, SIZES, SIZES, SIZES.filter(lambda size: size < 100)),
)


@settings(max_examples=18)
@given(
    SOURCES,
    st.sampled_from(FAMILIES),
    st.sampled_from([None, None, 0, 500, 5000, 20_000]),
    st.sampled_from([{}, {}, {"max_threads": 64}, {"max_grid": (1000, 65535, 65535)}]),
)
def test_the_heuristics_fit_the_target_and_keep_to_the_shared_memory_that_they_state(
    source, name, limit, smaller
):
    target, options = load_target(name).model_copy(update=smaller), Options(shared_memory_limit=limit)
    files = compile_in_process(source.encode(), target, options, until="address")
    with parsed(files["6-address.mlir"]) as module:
        for function in module.body.operations:
            stated = attributes.get(function, attributes.CONFIG).get("shared_bytes", 0)
            launch = attributes.get(function, attributes.LAUNCH)
            assert launch["shared_bytes"] <= stated <= options.applied_to(target).max_shared_bytes
            assert math.prod(launch["block"]) <= target.max_threads
            assert all(map(operator.le, launch["grid"], target.max_grid))
