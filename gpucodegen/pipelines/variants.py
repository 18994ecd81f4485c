"""A second copy of a dynamic dispatch, for sizes that keep every row 16-byte aligned."""

from collections.abc import Sequence

from mlir import ir

from gpucodegen.analysis.dispatch import Dispatch
from gpucodegen.ir import attributes
from gpucodegen.ir.build import at_start
from gpucodegen.ir.index_reader import SHAPE, IndexReader, size_parameters
from gpucodegen.ir.index_writer import IndexWriter, polynomial_map
from gpucodegen.ir.walk import body_of
from gpucodegen.model.plan import Branch, Launch, Step, steps_inside
from gpucodegen.symbolic.index import Index


def add_aligned_variant(dispatch: Dispatch) -> Dispatch | None:
    """The variant is told a size in vectors rather than elements, so its alignment is plain to see."""
    width, read = dispatch.config.vector_width, IndexReader(dispatch.function)
    tensors = [
        arg for arg in body_of(dispatch.function).arguments if isinstance(arg.type, ir.RankedTensorType)
    ]
    row_lengths = [read.shape(tensor)[-1] for tensor in tensors if tensor.type.rank > 1]
    needed = {
        length.variables[-1].index for length in row_lengths if length.variables and length.content % width
    }
    scaled = [number for number, size in enumerate(read.sizes) if size in needed]
    if not scaled:
        return None
    with ir.InsertionPoint(dispatch.function):
        variant = dispatch.function.operation.clone()
    variant.sym_name = ir.StringAttr.get(f"{dispatch.name}_aligned")
    _scale_sizes(variant, scaled, width)
    module = dispatch.function.operation.parent
    plan = attributes.get(module, attributes.PLAN)
    for function in plan:
        _choose_at_launch(function["steps"], dispatch.name, scaled, width)
    attributes.put(module, attributes.PLAN, plan)
    return Dispatch(variant)


def _scale_sizes(function: ir.OpView, scaled: Sequence[int], width: int) -> None:
    read = IndexReader(function)
    in_vectors = {read.sizes[number].atom: read.sizes[number] * width for number in scaled}
    entries = []
    for argument, old in zip(body_of(function).arguments, function.arg_attrs, strict=True):
        entry = {named.name: named.attr for named in old}
        if SHAPE in entry:
            shape: list[Index] = [size.substitute(in_vectors.get) for size in read.shape(argument)]
            entry[SHAPE] = ir.AffineMapAttr.get(polynomial_map(shape, read.sizes))
        entries.append(ir.DictAttr.get(entry))
    function.arg_attrs = ir.ArrayAttr.get(entries)
    for number in scaled:
        with at_start(function):
            size = IndexWriter()(read.sizes[number] * width)
        size_parameters(function)[number].replace_all_uses_except(size, size.owner.operation)


def _choose_at_launch(steps: list[Step], name: str, scaled: Sequence[int], width: int) -> None:
    for position, step in enumerate(steps):
        for inner in steps_inside(step):
            _choose_at_launch(inner, name, scaled, width)
        if step["kind"] == "launch" and step["dispatch"] == name:
            sizes = [f"({size}) // {width}" if n in scaled else size for n, size in enumerate(step["sizes"])]
            aligned = Launch(kind="launch", dispatch=f"{name}_aligned", buffers=step["buffers"], sizes=sizes)
            condition = " and ".join(f"({step['sizes'][number]}) % {width} == 0" for number in scaled)
            steps[position] = Branch(kind="branch", condition=condition, then=[aligned], otherwise=[step])
