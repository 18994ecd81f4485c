"""Work on whole rows, which may be long enough to span workgroups: scans, top k and scatters of rows."""

from dataclasses import replace

from fuzz.builder import Builder
from fuzz.stablehlo.ops import (
    COMPLEX,
    binary_region,
    combined,
    combiner,
    emit,
    emit_several,
    numbers,
    paddings,
    partner,
    require_static,
)
from fuzz.values import Dim, Value, count, require

_LENGTHS = (17, 33, 100, 256, 600, 1030, 4100, 8200)
_MOST_PAIRS = 80_000_000  # The oracles take each result's terms one by one.


def _with_long_rows(b: Builder, x: Value) -> tuple[Value, int]:
    require_static(x)
    require(x.rank and count(x.shape) and x.element != COMPLEX)
    axis = b.randrange(x.rank)
    if b.chance(0.5):
        shape = [b.sized(b.choice(_LENGTHS)) if each == axis else b.dim(5) for each in range(x.rank)]
        x = b.exact_argument(shape, x.element)
    require(count(x.shape) * x.sizes[axis] <= _MOST_PAIRS)
    return x, axis


def cumulative(b: Builder, x: Value) -> None:
    x, axis = _with_long_rows(b, x)
    length, (name, start) = x.sizes[axis], combiner(b, x)
    before = b.choice([(length - 1, 0), (0, length - 1)])
    emit(
        b,
        "reduce_window",
        [x, start],
        combined(x, name, length, x.shape),
        binary_region(b, x.element, name),
        window_dimensions=[length if each == axis else 1 for each in range(x.rank)],
        padding=paddings([before if each == axis else (0, 0) for each in range(x.rank)]),
    )


def top_k(b: Builder, x: Value) -> None:
    """A sort of keys with their positions, of which the first few are kept. Floats have a total order."""
    x, axis = _with_long_rows(b, x)
    require(x.is_exact)
    positions = emit(b, "iota", [], Value("", "i32", x.shape), iota_dimension=f"{axis} : i64")
    head, body = binary_region(b, x.element, b.choice(["LT", "GT"])).split("):\n")
    body = body.replace(" : (", ", TOTALORDER : (") if x.is_float else body
    carried = "".join(f", {b.name('a')}: tensor<i32>" for _ in range(2))
    fields = {"dimension": f"{axis} : i64", "is_stable": "true"}
    ordered = emit_several(b, "sort", [x, positions], [x, positions], f"{head}{carried}):\n{body}", **fields)
    kept = min(b.choice([1, 2, 5, 50, 300, x.sizes[axis]]), x.sizes[axis])
    shape = tuple(Dim(kept) if each == axis else dim for each, dim in enumerate(x.shape))
    for each in b.sample(ordered, b.randint(1, 2)):
        limits = {"start_indices": [0] * x.rank, "limit_indices": [dim.size for dim in shape]}
        emit(b, "slice", [each], replace(each, shape=shape), **limits, strides=[1] * x.rank)
    for each in ordered:
        b.tensors.remove(each)


def scatter_rows(b: Builder, x: Value) -> None:
    """Many rows go to a table of few or of many more, by indices of 8 bits, which are bound to repeat."""
    require_static(x)
    require(x.rank and count(x.shape))
    table = partner(b, (b.sized(b.choice([3, 20, 100, 1000])), *x.shape[1:]), x.element)
    indices, (name, _) = b.exact_argument((x.shape[0], Dim(1)), b.choice(["i8", "ui8"])), combiner(b, x)
    both = replace(table, bound=max(table.bound, x.bound), is_exact=table.is_exact and x.is_exact)
    dimensions = numbers(
        "scatter",
        update_window_dims=list(range(1, x.rank)),
        inserted_window_dims=[0],
        scatter_dims_to_operand_dims=[0],
        index_vector_dim=1,
    )
    like, region = combined(both, name, x.sizes[0] + 1, table.shape), binary_region(b, x.element, name)
    emit(b, "scatter", [table, indices, x], like, region, scatter_dimension_numbers=dimensions)
