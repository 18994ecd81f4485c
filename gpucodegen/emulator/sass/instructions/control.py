"""Branches, convergence and barriers. warp.ll says how a warp's lanes part and meet."""

from gpucodegen.emulator.sass.form import Form
from gpucodegen.emulator.sass.instructions.table import Table, modelled
from gpucodegen.emulator.sass.listing import INSTRUCTION_BYTES
from gpucodegen.emulator.sass.operands import Operands
from gpucodegen.emulator.sass.storage import LANES
from gpucodegen.emulator.sass.values import Value

_UNMET = "deadlock: it waits for lanes of its warp that wait elsewhere"


def _once(form: Form, function: str, *arguments: Value | int) -> None:
    form.runs_once = True
    form.call("void", function, *arguments)


def _go(form: Form, lanes: Value, target: Value) -> None:
    _once(form, "sass_branch", lanes, target, lanes)


def _branch(form: Form, lanes: Value | None, operands: Operands) -> None:
    target = form.context.kernel.labels.get(operands.left[0][2:-1]) if operands.left else None
    if target == form.instruction.address:  # ptxas ends each kernel with one.
        form.require((lanes or form.lanes).test("eq", 0), "it branches to itself for ever")
    _go(form, lanes or form.lanes, operands.label())


def _branch_on_convergence(form: Form, operands: Operands, state: str) -> None:
    wanted = operands.i32() if operands.left[1:] else form.constant(-1)
    absent = wanted & form.call("i32", "sass_alive") & ~form.group()
    taken = absent.test("ne" if state == "DIV" else "eq", 0)
    _go(form, taken.choose(form.lanes, 0), operands.label())


def _jump(form: Form, address: Value) -> None:
    """Each lane to its own place."""
    end = form.immediate(len(form.context.kernel.code) * INSTRUCTION_BYTES).resized(64)
    is_code = address.test("ult", end) & (address & INSTRUCTION_BYTES - 1).test("eq", 0)
    form.require(is_code, "it jumps to what is not an instruction")
    form.call("void", "sass_branch", form.constant(1) << form.lane, (address >> 4).resized(32), form.lanes)


def _jump_relative(form: Form, distance: Value, offset: int) -> None:
    _jump(form, distance + form.immediate(form.instruction.address + INSTRUCTION_BYTES + offset, 2))


def _converge(form: Form, lanes: Value | int, _end: Value | None = None) -> None:
    form.failures.append(_UNMET)
    _once(form, "sass_converge", form.lanes, lanes)


def _synchronise_warp(form: Form, lanes: Value | int = -1, _end: Value | None = None) -> None:
    _converge(form, lanes)
    form.call("void", "emu_release")


def _break(form: Form, lanes: Value | None, operands: Operands) -> None:
    """These lanes will not come to the barrier, so every lane's copy of it loses them."""
    rows, kind = operands.rows(operands.text(), 1), f"<{LANES} x i32>"
    staying = form.value(kind, f"insertelement {kind} poison, {~(lanes or form.lanes)}, i32 0")
    every = form.value(kind, f"shufflevector {staying}, {kind} poison, {kind} zeroinitializer")
    form.lines.append(f"store {form.load(rows, kind) & every}, {rows}, align 4")
    _once(form, "sass_wake")


def _barrier(form: Form, operands: Operands, action: str) -> None:
    if form.context.has_one_barrier and action == "SYNC":
        operands.literal()
        form.suspend(modelled("nvvm.barrier.cta.sync.aligned.all"))
        return
    is_packed = (
        len(operands.left) == 2 and operands.left[0] == operands.left[1] and operands.left[0][0] == "R"
    )
    number, *count = (operands.b32() for _ in range(len(operands.left[:2])))
    count = [count[0] >> 16] if is_packed else count
    form.suspend(modelled("ptx.bar.sync" if action == "SYNC" else "ptx.bar.arrive"), number & 15, *count)


def _cluster_barrier(form: Form, action: str) -> None:
    form.runs_once = False
    form.suspend(modelled(f"ptx.barrier.cluster.{'arrive' if action == 'ARV' else 'wait'}"))


def _set_registers(form: Form, count: int, way: str = "dec") -> Value:
    """It waits until it has them, so the attempt always succeeds."""
    form.runs_once = False
    form.call("void", "sass_own", count)
    form.suspend(modelled(f"ptx.setmaxnreg.{way}.sync.aligned.u32"), count)
    return form.constant(1, "i1")


TABLE: Table = {
    "BRA(.U)?|CALL.REL.NOINC": ("form ballot? rest", _branch),
    "BRA.U.ANY": ("form label", lambda form, target: _go(form, form.group(), target)),
    "BRA.<state:DIV|CONV>": ("form rest", _branch_on_convergence),
    "BRXU?": ("form b64 literal", _jump_relative),
    "RET.REL.NODEC": (
        "form b64 label",
        lambda form, offset, base: _jump(form, offset + (base << 4).resized(64)),
    ),
    "EXIT": ("form ballot?", lambda form, lanes: _once(form, "sass_exit", lanes or form.lanes)),
    "BPT.TRAP": ("form literal", lambda form, _: form.require(form.constant(0, "i1"), "the kernel trapped")),
    "BSSY": ("bits = form label", lambda form, _: form.lanes),
    "BSYNC": ("form b32", _converge),
    "BREAK": ("form ballot? rest", _break),
    "BMOV.32(.CLEAR)?": ("bits = b32", lambda lanes: lanes),
    "WARPSYNC": ("form i32", _synchronise_warp),
    "WARPSYNC.ALL": ("form", _synchronise_warp),
    "WARPSYNC.COLLECTIVE": ("form i32 label", _synchronise_warp),
    "WARPSYNC.COLLECTIVE.ALL": ("form label", lambda form, _: _synchronise_warp(form)),
    # What is left of a warp barrier where the lanes are known to be together.
    "NOP": ("form", lambda form: _once(form, "emu_release")),
    "YIELD|ENDCOLLECTIVE": ("", lambda: None),
    "NANOSLEEP(.SYNCS|.WARP)?": ("b32", lambda _: None),
    "BAR.<action:SYNC|ARV>(.DEFER_BLOCKING)?": ("form rest", _barrier),
    "UCGABAR_<action:ARV|WAIT>": ("form", _cluster_barrier),
    "USETMAXREG.DEALLOC.CTAPOOL": ("form literal", _set_registers),
    "USETMAXREG.TRY_ALLOC.CTAPOOL": (
        "pred = form literal",
        lambda form, count: _set_registers(form, count, "inc"),
    ),
}
