"""Layout conversion, NCHW to NHWC: a convolution's operands are transposed, to load 16 bytes at a time.

    conv(x[n, c, h, w], f[o, c, r, s])      ->      t = transpose(x); u = transpose(f)
                                                    conv(t[n, h, w, c], u[o, r, s, c])

Needs channels that fill whole accesses, and enough work to pay for two more launches. Where another
convolution computes the image, that one writes it transposed, which costs nothing. A constant is transposed
here.
"""

from collections.abc import Sequence

from gpucodegen.compiler.frontend.graph import labels
from gpucodegen.compiler.frontend.graph.formulas import unwidened
from gpucodegen.compiler.frontend.graph.nodes import Computed, Constant, dense_order
from gpucodegen.compiler.frontend.graph.reductions import factors, is_contraction, own_loops
from gpucodegen.compiler.frontend.graph.scalars import Guarded, Load, Loop, Node, Scalar, rewrite, trip_count
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES
from gpucodegen.compiler.symbolic.shapes import estimate

_LEAST_WORK = 1 << 28  # Multiply-adds, for two more launches to pay.
_LEAST_REUSE = 256  # Of each element of the image.

Copies = dict[tuple[Node, int], Computed]


def with_channels_last(nodes: Sequence[Computed]) -> list[Computed]:
    """The nodes, operands first, with the transposed copies among them."""
    ordered: list[Computed] = []
    copies: Copies = {}
    for node in nodes:
        if is_contraction(node):
            known = len(copies)
            _transpose_operands(node, copies)
            ordered += list(copies.values())[known:]
        ordered.append(node)
    return ordered


def _transpose_operands(node: Computed, copies: Copies) -> None:
    (reduce,) = node.reductions
    channels = max(reduce.loops, key=lambda loop: estimate(loop.extent))
    image, filter_ = map(unwidened, factors(reduce))
    own_to_image, own_to_filter = own_loops(node)

    def is_read_plainly(side: Scalar) -> bool:
        return isinstance(side, Load) and bool(dense_order(side.flat, (*node.loops, *reduce.loops)))

    if is_read_plainly(image):
        image, filter_, own_to_image, own_to_filter = filter_, image, own_to_filter, own_to_image
    if is_read_plainly(image) or not is_read_plainly(filter_) or image.type != filter_.type:
        return
    filters, pixels = (trip_count(own) for own in (own_to_filter, own_to_image))
    depth = trip_count(reduce.loops)
    of_filter = channels
    if _sums_over_the_batch(image, reduce.loops):
        channels, of_filter = (
            max(own, key=lambda loop: estimate(loop.extent)) for own in (own_to_image, own_to_filter)
        )
    is_worth_it = (
        estimate(filters * pixels * depth) >= _LEAST_WORK
        and estimate(filters * depth) >= _LEAST_REUSE * estimate(channels.extent)
        and channels.extent.content * bytes_of(image.type) % ACCESS_BYTES == 0
    )
    if is_worth_it and (transposed_image := _transposed(_padding_shown(image), channels, node, copies)):
        node.replace(image, transposed_image)
        node.replace(filter_, _transposed(filter_, of_filter, node, copies) or filter_)


def channels_to_move(node: Computed) -> Loop | None:
    """Of a large weight gradient: the loop that its image lies along, if the result has taps after it."""
    (reduce,) = node.reductions
    if estimate(node.size * trip_count(reduce.loops)) < _LEAST_WORK:
        return None
    for side, own in zip(map(unwidened, factors(reduce)), own_loops(node), strict=True):
        if len(own) > 1 and _sums_over_the_batch(side, reduce.loops):
            (load,) = (part for part in _padding_shown(side).walk() if isinstance(part, Load))
            *others, _ = (loop for loop in node.loops if loop in own)
            if channels := next((loop for loop in others if load.point[-1].atom is loop), None):
                return channels
    return None


def _sums_over_the_batch(image: Scalar, summed: Sequence[Loop]) -> bool:
    """As a weight gradient does. Its channels and its filters are loops of the result."""
    loads = [part for part in _padding_shown(image).walk() if isinstance(part, Load)]
    return len(summed) > 2 and len(loads) == 1 and loads[0].point[0].atom in summed


def _padding_shown(image: Scalar) -> Scalar:
    if isinstance(image, Load) and isinstance(image.node, Computed) and isinstance(image.node.body, Guarded):
        return image if image.node.must_be_stored or image.node.reductions else image.node.at(image.point)
    return image


def _transposed(operand: Scalar, channels: Loop, reader: Computed, copies: Copies) -> Scalar | None:
    """The same element from a copy, unless the channels are last already."""
    match [part for part in operand.walk() if isinstance(part, Load)]:
        case [load] if load.flat.terms.get((channels,)) != 1:
            dims = [dim for dim, index in enumerate(load.point) if channels in index.variables]
        case _:
            return None
    if len(dims) != 1 or load.point[dims[0]].terms.get((channels,)) != 1:
        return None
    source, (last,) = load.node, dims
    order = [*(dim for dim in range(len(source.shape)) if dim != last), last]
    if isinstance(source, Constant):
        read = Load(source.transposed(order), tuple(load.point[dim] for dim in order))
        return rewrite(operand, replace=lambda part: read if part is load else part)
    if (source, last) not in copies:
        loops = [Loop(size) for size in source.shape]
        element = source.load([loop.position for loop in loops])
        origin = (source if isinstance(source, Computed) else reader).source
        copy = Computed([loops[dim] for dim in order], element, origin, f"{labels.TRANSPOSED}{len(copies)}")
        copy.must_be_stored, copies[source, last] = True, copy
    read = Load(copies[source, last], tuple(load.point[dim] for dim in order))
    return rewrite(operand, replace=lambda part: read if part is load else part)
