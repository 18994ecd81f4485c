"""Parsing, printing and running upstream's passes."""

from collections.abc import Iterator
from contextlib import contextmanager

from mlir import ir
from mlir.passmanager import PassManager

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.symbolic import memo
from gpucodegen.errors import CompileError


@contextmanager
def fresh_context() -> Iterator[ir.Context]:
    with ir.Context(load_on_create_dialects=[]) as context, ir.Location.unknown():
        context.enable_multithreading(False)
        try:
            yield context
        finally:
            memo.forget()


def load_dialects(*names: str) -> None:
    """Parsing loads dialects on demand, but building an op needs its dialect loaded already."""
    for name in names:
        ir.Context.current.get_dialect_descriptor(name)


@contextmanager
def parsed(text: bytes) -> Iterator[ir.Module]:
    """A stage's input file, in a context of its own."""
    with fresh_context():
        yield ir.Module.parse(text.decode())


def printed(module: ir.Module) -> bytes:
    """The verified module's text, with its plan set out over several lines in front."""
    op = module.operation
    op.verify()
    plan = op.attributes[attributes.PLAN]
    op.attributes[attributes.PLAN] = ir.StringAttr.get("#plan")
    text: str = op.get_asm(enable_debug_info=True, use_local_scope=True, assume_verified=True)
    op.attributes[attributes.PLAN] = plan
    header = f"#plan = {attributes.pretty(attributes.from_attribute(plan))}\n\n"
    return (header + text.replace('"#plan"', "#plan", 1) + "\n").encode()


def run_passes(op: ir.OpView, *passes: str) -> None:
    """Run upstream passes on a module or a function."""
    PassManager.parse(f"{op.operation.name}({','.join(passes)})").run(op.operation)


def source_name(location: ir.Location) -> str | None:
    """The name of the source op ("s13") that a location derives from."""
    if location.is_a_name():
        return str(location.name_str)
    if location.is_a_callsite():
        return source_name(location.callee)
    if location.is_a_fused():
        return next(filter(None, map(source_name, location.locations)), None)
    return None


def error_at(op: ir.OpView, message: str) -> CompileError:
    return CompileError(message, source_name(op.location))
