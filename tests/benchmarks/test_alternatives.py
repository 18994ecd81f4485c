import pytest

from benchmarks import alternatives
from gpucodegen.build.in_process import compile_in_process


@pytest.mark.parametrize("kernel", alternatives.listed())
def test_each_alternative_is_accepted_and_differs_from_the_others(kernel):
    source, tunings = alternatives.source_of(kernel), [{}, *alternatives.listed()[kernel].values()]
    configured = {
        compile_in_process(source, alternatives.TARGET, tuning=tuning, until="configure")["1-configure.mlir"]
        for tuning in tunings
    }
    assert len(configured) == len(tunings)
