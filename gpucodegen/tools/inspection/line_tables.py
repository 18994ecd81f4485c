"""Running the back end again with line tables, in which each "line" stands for an op of the source.

Built files have none, since they would slow every build and tie the back end's keys to the source's ops.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from mlir import ir

from gpucodegen.compiler.ir.module import parsed, source_name
from gpucodegen.compiler.ir.walk import operations_in
from gpucodegen.compiler.stages.optimize import optimized_ir
from gpucodegen.compiler.targets.amd.scalar_loads import has_misaligned_scalar_load, without_scalar_loads
from gpucodegen.compiler.targets.machine import Machine
from gpucodegen.compiler.targets.tools import ptxas, run_tool
from gpucodegen.formats.target import Target
from gpucodegen.tools.inspection.listings import disassembled

_FILE = '#llvm.di_file<"ops" in "">'
_UNIT = f"""#llvm.di_compile_unit<id = distinct[0]<>, sourceLanguage = DW_LANG_C, file = {_FILE},
    isOptimized = true, emissionKind = DebugDirectivesOnly>"""
_SUBPROGRAM = f"""#llvm.di_subprogram<id = distinct[{{}}]<>, compileUnit = {_UNIT}, file = {_FILE},
    name = "dispatch", subprogramFlags = "Definition|Optimized", type = #llvm.di_subroutine_type<>>"""
# LLVM gives line 0 to what it merges from several ops, which ptxas would give to the op before.
_NO_OP = 1
_LINE_ZERO = re.compile(rb"(?m)^(\s*\.loc\s+\d+) 0\b")
_LINE = re.compile(r'\s*(?:\.loc\s+\d+|//## File "[^"]*", line) (\d+)')


def traced_listing(llvm_dialect: bytes, keys: Sequence[str], target: Target) -> list[tuple[str, str | None]]:
    """The lines of the machine code that 7-llvm.mlir compiles to, each with the one of `keys` it is from."""
    line_of = {key: line for line, key in enumerate(keys, _NO_OP + 1)}
    with parsed(llvm_dialect) as module:
        _add_line_tables(module, line_of)
        llvm_ir = optimized_ir(module, target)
    key_of = {line: key for key, line in line_of.items()}
    lines, key = [], None
    for line in _machine_code(llvm_ir, target).splitlines():
        if found := _LINE.match(line):
            key = key_of.get(int(found[1]))
        else:
            lines.append((line, key))
    return lines


def _add_line_tables(module: ir.Module, line_of: dict[str, int]) -> None:
    """Helpers and routines get none, so that LLVM gives them the line of each call that it inlines."""
    functions = [op for op in module.body.operations if op.operation.name == "llvm.func"]
    functions = [op for op in functions if source_name(op.location) and op.regions[0].blocks]
    scopes = ", ".join(_SUBPROGRAM.format(number + 1) for number in range(len(functions)))
    for function, scope in zip(functions, ir.ArrayAttr(ir.Attribute.parse(f"[{scopes}]")), strict=True):
        for op in operations_in(function):
            line = line_of.get(source_name(op.location) or "", _NO_OP)
            op.location = ir.Location.file("ops", line, 0)
        function.operation.location = ir.Location.fused([ir.Location.file("ops", _NO_OP, 0)], scope)


def _machine_code(llvm_ir: str, target: Target) -> str:
    assembly = Machine(target).assembly(llvm_ir)
    if target.vendor == "nvidia":
        return _sass(_LINE_ZERO.sub(rb"\1 %d" % _NO_OP, assembly), target)
    if target.vendor == "amd" and has_misaligned_scalar_load(assembly):
        assembly = Machine(target).assembly(without_scalar_loads(llvm_ir))
    return assembly.decode()


def _sass(ptx: bytes, target: Target) -> str:
    flags = [f"--gpu-name={target.chip}", "--generate-line-info"]
    with TemporaryDirectory() as folder:
        (cubin := Path(folder, "kernel.cubin")).write_bytes(
            run_tool(ptxas(), flags, "kernel.ptx", ptx).binary
        )
        return disassembled(cubin, "--print-line-info")
