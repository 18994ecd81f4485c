"""Normalisation: parse, decompose, inline and canonicalise, until only flat functions of linalg are left."""

from collections.abc import Iterator
from contextlib import contextmanager

from mlir import ir

from gpucodegen.compiler.frontend.decompose.complex_numbers import keep_declared_type, split_complex_numbers
from gpucodegen.compiler.frontend.decompose.keyed_sorts import decide_sorts
from gpucodegen.compiler.frontend.decompose.loop_nests import cast_to
from gpucodegen.compiler.frontend.decompose.scatters import stablehlo_scatter, torch_scatter
from gpucodegen.compiler.frontend.decompose.sorts import stablehlo_sort, torch_sort, torch_topk
from gpucodegen.compiler.frontend.read.scalar import unsupported
from gpucodegen.compiler.frontend.source.annotations import without_locations
from gpucodegen.compiler.frontend.source.text import mlir_text, stray_character
from gpucodegen.compiler.ir import schedule
from gpucodegen.compiler.ir.build import before, create
from gpucodegen.compiler.ir.directions import first_line
from gpucodegen.compiler.ir.module import error_at, run_passes, source_name
from gpucodegen.compiler.ir.walk import name_of, ops_in, replace
from gpucodegen.errors import CompileError
from gpucodegen.formats.options import Options
from gpucodegen.frameworks import microscaling
from gpucodegen.frameworks.read import BYTECODE, read_module

Position = tuple[int, int]

_TOSA_TO_LINALG = (
    "func.func(tosa-to-scf,tosa-optional-decompositions,canonicalize,tosa-infer-shapes)",
    "func.func(tosa-make-broadcastable,tosa-to-linalg-named,canonicalize,tosa-to-linalg)",
    "tosa-to-arith{include-apply-rescale}",
    "tosa-to-tensor",
)
_FOREIGN = ("chlo.", "sdy.", "stablehlo.", "tm_tensor.", "torch")
_REWRITES = {
    "stablehlo.scatter": stablehlo_scatter,
    "stablehlo.sort": stablehlo_sort,
    "tm_tensor.scatter": torch_scatter,
    "tm_tensor.sort": torch_sort,
    "tm_tensor.topk": torch_topk,
}
_DECOMPOSITIONS = {
    **{
        f"linalg.winograd_{part}_transform": "transform.structured.decompose_winograd_op %op : ($) -> $"
        for part in ("filter", "input", "output")
    },
    "linalg.softmax": "transform.structured.decompose_interface %op : ($) -> $",
    "linalg.pack": """%typed = transform.cast %op : $ to !transform.op<"linalg.pack">
        transform.structured.lower_pack %typed : (!transform.op<"linalg.pack">) -> (
            !transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">,
            !transform.op<"linalg.transpose">)""",
    "linalg.unpack": """%typed = transform.cast %op : $ to !transform.op<"linalg.unpack">
        transform.structured.lower_unpack %typed : (!transform.op<"linalg.unpack">) -> (
            !transform.op<"tensor.empty">, !transform.op<"linalg.transpose">,
            !transform.op<"tensor.collapse_shape">, !transform.op<"tensor.extract_slice">)""",
}


def parse(source: bytes) -> ir.Module:
    if not source.startswith(BYTECODE):
        source = without_locations(mlir_text(source)).encode()
    try:
        with _reported("correct the MLIR"):
            return read_module(source)
    except CompileError as error:
        if error.message.startswith("unexpected character") and isinstance(error.where, tuple):
            raise stray_character(source, *error.where[:2]) from None
        raise


def name_ops(module: ir.Module) -> dict[str, Position]:
    """Name each op by its ordinal, so that a comment in the source changes no stage's file."""
    positions: dict[str, Position] = {}

    def visit(op: ir.Operation) -> ir.WalkResult:
        name = f"s{len(positions)}"
        positions[name] = _position(op.location) or next(reversed(positions.values()), (1, 1))
        op.location = ir.Location.name(name)
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit, ir.WalkOrder.PRE_ORDER)
    return positions


def normalize(module: ir.Module, options: Options) -> None:
    top = module.operation
    with _reported("lower this op to linalg before compiling it"):
        for op in ops_in(top, *_REWRITES):
            with before(op):
                replace(op, *map(cast_to, _REWRITES[name_of(op)](op, options), op.results.types))
        for op in ops_in(top, "arith.xori"):  # Upstream aborts on folding this, for a tensor of dynamic size.
            if op.lhs == op.rhs:
                with before(op):
                    replace(op, create("arith.subi", op.operands, op.result.type))
        _inline(top)
        if any(name_of(op).startswith("tosa.") for op in ops_in(top)):
            run_passes(top, *_TOSA_TO_LINALG)
        for op in ops_in(top, "linalg.softmax"):  # Upstream's decomposition takes its two types to be one.
            with before(op):
                op.operands[0] = cast_to(op.operands[0], op.operands[1].type)
        for op in ops_in(top, *_DECOMPOSITIONS):
            schedule.apply(top, _DECOMPOSITIONS[name_of(op)], op=op)
        run_passes(top, "convert-elementwise-to-linalg", "canonicalize", "cse")
        if decide_sorts(top):
            run_passes(top, "canonicalize", "cse")
        for function in public_functions(module):
            _store_microscaled_as_bytes(function)
            split_complex_numbers(function)


def _store_microscaled_as_bytes(function: ir.OpView) -> None:
    if microscaling.is_used_in(function.operation):
        keep_declared_type(function)
        if op := microscaling.to_bytes(function.operation):
            advice = "they can only be moved and extended, so quantise before the model is exported"
            raise error_at(op, f"{op.name} is not supported on f4E2M1FN or f8E8M0FNU; {advice}")


def _inline(top: ir.Operation) -> None:
    foreign = [op for op in ops_in(top) if name_of(op).startswith(_FOREIGN)]
    if refused := [op for op in foreign if not name_of(op).endswith((".scan", ".return", ".yield"))]:
        raise unsupported(refused[0])
    if not foreign:  # The inliner would abort on a scan, and torch-mlir has run its own.
        run_passes(top, "inline", "symbol-dce")
        if ops_in(top, "func.call"):  # Upstream inlines no affine op into a loop or a branch.
            run_passes(top, "lower-affine", "inline", "symbol-dce")


def public_functions(module: ir.Module) -> list[ir.OpView]:
    functions = [
        function
        for function in ops_in(module.operation, "func.func")
        if not function.is_external
        and (function.sym_visibility is None or function.sym_visibility.value == "public")
    ]
    if not functions:
        raise CompileError("there is no public function in this file; add a func.func to compile")
    names = [function.sym_name.value for function in functions]
    for number, name in enumerate(names):
        if name in names[:number]:
            raise error_at(functions[number], f"another module of this file has a public @{name}; rename one")
    return functions


def _position(location: ir.Location) -> Position | None:
    if location.is_a_file() and location.filename in ("-", "<stdin>") and location.start_line:
        return location.start_line, location.start_col
    return None


@contextmanager
def _reported(advice: str) -> Iterator[None]:
    try:
        yield
    except ir.MLIRError as error:
        if not error.error_diagnostics:
            raise CompileError(f"{error.message}; {advice}") from None
        first = error.error_diagnostics[0]
        message = first_line(first)
        if "not found for custom op" in message or "unregistered" in message:
            message = message.split(". ")[0]
            advice = "export to linalg, TOSA or StableHLO"
        elif "is unknown" in message:
            advice = "check the op's name"
        raise CompileError(
            f"{message}; {advice}", _position(first.location) or source_name(first.location)
        ) from None
