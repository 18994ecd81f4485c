from gpucodegen.tools.profile.issued import instructions_issued

BLOCKS = {
    "entry": ["%a = add i32 %x, 1", "br label %outer"],
    "outer": ["%v = load <4 x float>, ptr %p", "br label %inner"],
    "inner": [
        "%s = phi <4 x float> [ %v, %outer ], [ %t, %inner ]",
        "%w = load float, ptr %q",
        "%t = fadd contract <4 x float> %s, %v",
        "br i1 %c, label %inner, label %latch",
    ],
    "latch": ["br i1 %d, label %outer, label %end"],
    "end": ["ret void"],
}


def test_loops_count_as_often_as_their_accesses_and_vectors_for_each_element():
    reached = {"%v = load <4 x float>, ptr %p": 10, "%w = load float, ptr %q": 70}
    assert instructions_issued(BLOCKS, reached, warps=2) == 2 * (2 + 1) + 10 * (2 + 1) + 70 * (1 + 4 + 1)
    assert instructions_issued(BLOCKS, {}, warps=2) == 2 * (3 + 3 + 6)
