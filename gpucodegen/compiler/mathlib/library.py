"""The private functions that formulas become. Each is built when it is first called."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from mlir import ir
from mlir.dialects import func, llvm

from gpucodegen.compiler.ir.attributes import to_attribute
from gpucodegen.compiler.mathlib.values import Scalar, wrap
from gpucodegen.formats.vendors import VENDORS, VendorName

Formula = Callable[..., Scalar | tuple[Scalar, ...]]


class Library:
    """A function is known by its name and the type of its first argument."""

    def __init__(self, module: ir.Module, vendor: VendorName) -> None:
        self.module = module
        self.vendor = vendor
        self.traits = VENDORS[vendor]
        self._result_types: dict[str, list[ir.Type]] = {}

    def call(self, name: str, formula: Formula, arguments: Sequence[ir.Value]) -> list[ir.Value]:
        symbol = self._define_once(name, formula, arguments, _define_inlinable)
        return list(func.CallOp(self._result_types[symbol], symbol, arguments).results)

    def call_out_of_line(self, name: str, formula: Formula, arguments: Sequence[ir.Value]) -> list[ir.Value]:
        """For code that is long and rarely runs."""
        if not self.traits.uses_llvm:
            return self.call(name, formula, arguments)
        symbol = self._define_once(name, formula, arguments, _define_out_of_line)
        types = self._result_types[symbol]
        callee = ir.FlatSymbolRefAttr.get(symbol)
        packed = llvm.CallOp(llvm.StructType.get_literal(types), arguments, [], [], callee=callee).result
        return [llvm.extractvalue(type, packed, [position]) for position, type in enumerate(types)]

    def _define_once(
        self,
        name: str,
        formula: Formula,
        arguments: Sequence[ir.Value],
        define: Callable[[str, Formula, list[ir.Type]], list[ir.Type]],
    ) -> str:
        symbol = f"__math_{name}_{arguments[0].type}"
        if symbol not in self._result_types:
            # The function serves every caller, so it takes the location of none.
            with ir.Location.unknown(), ir.InsertionPoint(self.module.body):
                self._result_types[symbol] = define(symbol, formula, [value.type for value in arguments])
        return symbol


def _define_inlinable(symbol: str, formula: Formula, types: list[ir.Type]) -> list[ir.Type]:
    function = func.FuncOp(symbol, (types, []), visibility="private")
    with ir.InsertionPoint(function.add_entry_block()):
        results = _evaluate(formula, function.arguments)
        func.ReturnOp(results)
    result_types = [result.type for result in results]
    function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(types, result_types))
    # The conversion to the llvm dialect carries these two over.
    function.attributes["llvm.linkage"] = _internal_linkage()
    function.attributes["passthrough"] = to_attribute(["alwaysinline"])
    return result_types


def _define_out_of_line(symbol: str, formula: Formula, types: list[ir.Type]) -> list[ir.Type]:
    """An llvm.func from the start, because converting a func.func drops its `no_inline`."""

    def signature(result: object) -> ir.Attribute:
        return ir.TypeAttr.get(ir.Type.parse(f"!llvm.func<{result} ({', '.join(map(str, types))})>"))

    function = llvm.LLVMFuncOp(symbol, signature("void"), linkage=_internal_linkage(), no_inline=True)
    body = function.body.blocks.append(*types)
    with ir.InsertionPoint(body):
        results = _evaluate(formula, body.arguments)
        result_types = [result.type for result in results]
        packed = llvm.mlir_poison(llvm.StructType.get_literal(result_types))
        for position, result in enumerate(results):
            packed = llvm.insertvalue(packed, result, [position])
        llvm.ReturnOp(arg=packed)
    function.attributes["function_type"] = signature(packed.type)
    return result_types


def _internal_linkage() -> ir.Attribute:
    return ir.Attribute.parse("#llvm.linkage<internal>")


def _evaluate(formula: Formula, arguments: Sequence[ir.Value]) -> list[ir.Value]:
    results = formula(*map(wrap, arguments))
    return [result.value for result in (results if isinstance(results, tuple) else (results,))]


_current: ContextVar[Library] = ContextVar("library")


@contextmanager
def library_in(module: ir.Module, vendor: VendorName) -> Iterator[None]:
    """Like MLIR's context and insertion point, the library is ambient, so formulas take only numbers."""
    token = _current.set(Library(module, vendor))
    try:
        yield
    finally:
        _current.reset(token)


def current_library() -> Library:
    return _current.get()
