"""Cooperative matrices, for 16x16x16 products. Until the spirv stage they are the gpu dialect's."""

from mlir import ir
from mlir.dialects import gpu

from gpucodegen.compiler.ir.build import before, create
from gpucodegen.compiler.ir.module import error_at
from gpucodegen.compiler.ir.walk import body_of, name_of, ops_in, producer, replace, terminator
from gpucodegen.compiler.targets.vulkan.ops import emit, enum, perform, word
from gpucodegen.compiler.targets.vulkan.word_memory import WORD_BYTES, Position, Words

_LOAD, _STORE, _COMPUTE = (f"gpu.subgroup_mma_{name}" for name in ("load_matrix", "store_matrix", "compute"))
_CAST = "builtin.unrealized_conversion_cast"
_USES = {"AOp": "MatrixA", "BOp": "MatrixB", "COp": "MatrixAcc"}

MATRIX_ACCESSES = (_LOAD, _STORE)
MULTIPLY_ADD = "spirv.KHR.CooperativeMatrixMulAdd"


def load(side: int, buffer: ir.Value, point: list[ir.Value], is_k_first: bool) -> ir.Value:
    type_ = _matrix(buffer.type.element_type, "AB"[side])
    is_transposed = is_k_first != bool(side)
    return gpu.subgroup_mma_load_matrix(type_, buffer, point, buffer.type.shape[-1], transpose=is_transposed)


def multiply_add(a: ir.Value, b: ir.Value, totals: ir.Value) -> ir.Value:
    """`totals` is a vector that stands for a lane's share, whatever that is."""
    return create(_CAST, [gpu.subgroup_mma_compute(a, b, _as_matrix(totals))], totals.type)


def store(buffer: ir.Value, point: list[ir.Value], totals: ir.Value) -> None:
    gpu.subgroup_mma_store_matrix(_as_matrix(totals), buffer, point, buffer.type.shape[-1])


def _matrix(element: ir.Type, use: str) -> ir.Type:
    return ir.Type.parse(f'!gpu.mma_matrix<16x16x{element}, "{use}Op">')


def _as_matrix(totals: ir.Value) -> ir.Value:
    return create(_CAST, [totals], _matrix(totals.type.element_type, "C"))


def lower_matrix_products(module: ir.Module) -> None:
    """Put cooperative matrices in place of the vectors that stood for them, through loops and branches."""
    for op in ops_in(module.operation, _LOAD, _COMPUTE):
        op.result.set_type(_cooperative(op.result.type))
    casts = ops_in(module.operation, _CAST)
    for op in (op for op in casts if not isinstance(op.result.type, ir.VectorType)):
        replace(op, _traced(op.operands[0], _cooperative(op.result.type), op))
    for op in ops_in(module.operation, _COMPUTE):
        with before(op):
            replace(op, create(MULTIPLY_ADD, op.operands, op.result.type))


def _cooperative(matrix: ir.Type) -> ir.Type:
    shape, _, use = str(matrix).removeprefix("!gpu.mma_matrix<").partition(", ")
    return ir.Type.parse(f"!spirv.coopmatrix<{shape}, Subgroup, {_USES[use[1:4]]}>")


def _traced(value: ir.Value, matrix: ir.Type, user: ir.OpView) -> ir.Value:
    if value.type == matrix:
        return value
    if cast := producer(value, _CAST):
        return _traced(cast.operands[0], matrix, user)
    if (constant := producer(value, "arith.constant")) and constant.value.is_splat:
        with before(constant):
            number = constant.value.get_splat_value()
            return emit("CompositeConstruct", matrix, emit("Constant", number.type, value=number))
    if isinstance(value.owner, ir.Block):
        holder, n = value.owner.owner.operation.opview, value.arg_number - 1
    else:
        holder, n = value.owner.operation.opview, value.result_number
    if name_of(holder) not in ("scf.for", "scf.if"):
        raise error_at(user, f"cannot take a cooperative matrix from {name_of(holder)}")
    holder.results[n].set_type(matrix)
    sources = [(terminator(body_of(holder, region)), n) for region in range(len(holder.regions))]
    if name_of(holder) == "scf.for":
        holder.inner_iter_args[n].set_type(matrix)
        sources.append((holder, n + 3))
    for op, position in sources:
        op.operands[position] = _traced(op.operands[position], matrix, user)
    return value


def lower_matrix_access(op: ir.OpView, words: Words, first: Position, element_bytes: int) -> None:
    """The pointer's type need not be the matrix's. The stride counts what it points at."""
    place = words.pointer_to(first, words.lanes)
    stride = word(op.leadDimension.value * element_bytes // (WORD_BYTES * words.lanes))
    settings = {
        "matrix_layout": enum("coop_matrix_layout_khr", "ColumnMajor" if op.transpose else "RowMajor")
    }
    settings["memory_operand"] = words.access["memory_access"]
    if name_of(op) == _LOAD:
        replace(op, emit("KHR.CooperativeMatrixLoad", op.result.type, place, stride, **settings))
    else:
        perform("KHR.CooperativeMatrixStore", place, op.src, stride, **settings)
        replace(op)
