"""Compiles LLVM IR for the host and links it into this process."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from itertools import count

import llvmlite.binding as llvm

# Not all that the CPU has: x86's bf16 conversion, for one, flushes subnormals where a GPU's does not.
_USEFUL_FEATURES = ("avx2", "f16c", "fma", "sse4.2", "bmi", "bmi2", "lzcnt", "popcnt", "fullfp16")
_library_numbers = count()
# LLVM calls these where the chip cannot round to f16 or bf16 itself. A C compiler has its own.
NARROW_FLOATS = (files(__package__) / "narrow_floats.ll").read_text()


def link(text: str, exports: Iterable[str], optimise: bool, uses: Iterable[str] = ()) -> llvm.ResourceTracker:
    """Return a library: index it for an export's address, and keep it for as long as the code is in use.

    `uses` are the names of other libraries. Raises RuntimeError if LLVM refuses the text.
    """
    return link_object(_compile(text, optimise), exports, uses)


def link_object(image: bytes, exports: Iterable[str], uses: Iterable[str] = ()) -> llvm.ResourceTracker:
    library = llvm.JITLibraryBuilder().add_object_img(image)
    for name in uses:
        library.add_jit_library(name)
    for name in exports:
        library.export_symbol(name)
    return library.add_current_process().link(_jit(), f"emulator{next(_library_numbers)}")


def _compile(text: str, optimise: bool) -> bytes:
    host = _host(optimise)
    header = f'target triple = "{host.triple}"\ntarget datalayout = "{host.target_data}"\n'
    with llvm.create_context() as context, llvm.parse_assembly(header + text, context) as module:
        module.verify()
        # The text is optimised already. Level 0 still inlines what asks for it, and splits coroutines.
        with llvm.create_pass_builder(host, llvm.create_pipeline_tuning_options(speed_level=0)) as passes:
            passes.getModulePassManager().run(module, passes)
        image: bytes = host.emit_object(module)
    return image


@cache
def _initialise() -> None:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # With x86's quick instruction selector, which only level 0 uses, some vectors of bf16 come out wrong.
    llvm.set_option("", "-fast-isel=false")


@cache
def _host(optimise: bool) -> llvm.TargetMachine:
    _initialise()
    try:
        available = llvm.get_host_cpu_features()
    except RuntimeError:  # LLVM cannot ask on every system.
        available = {}
    features = ",".join(f"+{feature}" for feature in _USEFUL_FEATURES if available.get(feature))
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(features=features, opt=int(optimise), reloc="pic", codemodel="small")


@cache
def _jit() -> llvm.LLJIT:
    # Unlike the older linker, JITLink copes with code and data that end up far apart, as they do on Arm.
    return llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)
