"""Running the back end again with line tables, in which each "line" stands for an op of the source.

Built files have none, since they would slow every build and tie the back end's keys to the source's ops.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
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
_FUNCTION = re.compile(r"(?:\.visible \.entry |\.text\.)([\w$]+)")
_WGMMA = re.compile(r"(?:wgmma\.mma_async\S*\.m64n|GMMA\.64x)(\d+)[kx](\d+)")

Numbered = list[tuple[str, int]]  # Each text of a listing, with its line in the table.


def traced_listing(llvm_dialect: bytes, keys: Sequence[str], target: Target) -> list[tuple[str, str | None]]:
    """The lines of the machine code that 7-llvm.mlir compiles to, each with the one of `keys` it is from."""
    line_of = {key: line for line, key in enumerate(keys, _NO_OP + 1)}
    with parsed(llvm_dialect) as module:
        _add_line_tables(module, line_of)
        llvm_ir = optimized_ir(module, target)
    key_of = {line: key for key, line in line_of.items()}
    return [(text, key_of.get(line)) for text, line in _machine_code(llvm_ir, target)]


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


def _machine_code(llvm_ir: str, target: Target) -> Numbered:
    assembly = Machine(target).assembly(llvm_ir)
    if target.vendor == "nvidia":
        ptx = _LINE_ZERO.sub(rb"\1 %d" % _NO_OP, assembly)
        return _with_lines_of_wgmma(_numbered(_sass(ptx, target)), _numbered(ptx.decode()))
    if target.vendor == "amd" and has_misaligned_scalar_load(assembly):
        assembly = Machine(target).assembly(without_scalar_loads(llvm_ir))
    return _numbered(assembly.decode())


def _sass(ptx: bytes, target: Target) -> str:
    flags = [f"--gpu-name={target.chip}", "--generate-line-info"]
    with TemporaryDirectory() as folder:
        cubin = Path(folder, "kernel.cubin")
        cubin.write_bytes(run_tool(ptxas(), flags, "kernel.ptx", ptx).binary)
        return disassembled(cubin, "--print-line-info")


def _numbered(listing: str) -> Numbered:
    numbered, line = [], _NO_OP
    for text in listing.splitlines():
        if found := _LINE.match(text):
            line = int(found[1])
        else:
            numbered.append((text, line))
    return numbered


def _with_lines_of_wgmma(sass: Numbered, ptx: Numbered) -> Numbered:
    """ptxas gives these no line, so they seem to have that of whatever it put before them."""
    lines = [_NO_OP if "GMMA." in text or "WARPGROUP." in text else line for text, line in sass]
    written = _products(ptx)
    for kind, places in _products(sass).items():
        theirs = [ptx[place][1] for place in written[kind]]
        if len(set(theirs)) == 1 or len(theirs) == len(places):
            for place, line in zip(places, cycle(theirs)):
                lines[place] = line
    return [(text, line) for (text, _), line in zip(sass, lines, strict=True)]


def _products(listing: Numbered) -> defaultdict[tuple[str, ...], list[int]]:
    """Where the wgmma instructions of PTX or SASS are, by their function and their shape."""
    places, function = defaultdict(list), ""
    for place, (text, _) in enumerate(listing):
        if found := _FUNCTION.match(text):
            function = found[1]
        elif found := _WGMMA.search(text):
            places[function, *found.groups()].append(place)
    return places
