import operator

from hypothesis import given
from hypothesis import strategies as st

from gpucodegen.compiler.symbolic.conditions import at_least, choose, less, maximum, minimum
from gpucodegen.compiler.symbolic.division import floordiv, mod, rejoined
from gpucodegen.compiler.symbolic.index import Index, Variable
from gpucodegen.compiler.symbolic.shapes import delinearize, linearize, size_variable

N = Variable("n", (1, 12))
VARIABLES = [
    Variable("a", (0, 7)),
    Variable("b", (0, 99)),
    Variable("c", (-9, 9)),
    N,
    Variable("i", (0, 11), below=N.index),
]
BINARY = [(operator.add,) * 2, (operator.sub,) * 2, (operator.mul,) * 2, (minimum, min), (maximum, max)]
DIVISIONS = [(floordiv, operator.floordiv), (mod, operator.mod)]


@st.composite
def expressions(draw, values, depth):
    """An Index beside the number that plain arithmetic gives for it."""
    kind = draw(st.integers(0, 5 if depth else 1))
    if kind == 0:
        number = draw(st.integers(-20, 40))
        return Index.of(number), number
    if kind == 1:
        variable, factor = draw(st.sampled_from(VARIABLES)), draw(st.sampled_from([1, 2, 4, 8, 12, -4]))
        return variable.index * factor, values[variable] * factor
    left, x = draw(expressions(values, depth - 1))
    if kind in (2, 3):
        symbolic, plain = draw(st.sampled_from(DIVISIONS))
        factor, slope, shift = draw(st.sampled_from([1, 2, 3, 8, 16])), *draw(st.sampled_from(DIVISORS))
        return symbolic(left, (N.index * slope + shift) * factor), plain(
            x, (values[N] * slope + shift) * factor
        )
    right, y = draw(expressions(values, depth - 1))
    if kind == 4:
        symbolic, plain = draw(st.sampled_from(BINARY))
        return symbolic(left, right), plain(x, y)
    return choose(at_least(left, right), left + 1, right), x + 1 if x >= y else y


DIVISORS = [(0, 1), (0, 1), (1, 0), (1, 2)]


@given(st.data())
def test_simplifying_keeps_the_value_and_the_bounds_hold(data):
    values = {variable: data.draw(st.integers(*variable.bounds)) for variable in VARIABLES}
    values[VARIABLES[-1]] %= values[N]
    index, expected = data.draw(expressions(values, 4))
    for form in (index, rejoined(index)):
        assert form.bounds[0] <= expected <= form.bounds[1]
        assert form.substitute(lambda variable: Index.of(values[variable])) == expected
        assert eval(repr(form), {variable.name: value for variable, value in values.items()}) == expected


@given(st.lists(st.sampled_from([1, 2, 3, 8, "m", "n"]), min_size=1, max_size=5))
def test_a_reshape_there_and_back_costs_no_division(sizes):
    named = {name: size_variable(name).index for name in "mn"}
    shape = [named[size] if size in named else Index.of(size) for size in sizes]
    flat = size_variable("x").index
    assert linearize(delinearize(flat, shape), shape) == flat


def test_the_lanes_of_an_aligned_vector_share_their_row_and_their_mask():
    thread, width = Variable("t", (0, 255)).index, size_variable("n").index * 8
    lanes = [thread * 8 + lane for lane in range(8)]
    assert len({floordiv(lane, width) for lane in lanes}) == 1
    assert [mod(lane, width) - mod(lanes[0], width) for lane in lanes] == list(range(8))
    assert len({less(lane, minimum(Index.of(1024), width)) for lane in lanes}) == 1
    assert len({less(lane, width + 1) for lane in lanes}) == 2
