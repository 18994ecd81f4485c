"""Asynchronous copies and mbarriers, which go to the emulator's models of their PTX."""

from functools import cache

from gpucodegen.emulator.operation import Operation, Scope, Warps
from gpucodegen.emulator.sass.form import Form
from gpucodegen.emulator.sass.instructions.table import Table, modelled
from gpucodegen.emulator.sass.operands import Operands, refuse
from gpucodegen.emulator.sass.values import Value
from gpucodegen.runtime.tensor_maps import IM2COL_BITS

_WAITS = {"LDGDEPBAR": "ptx.cp.async.wait_group", "UTMACMDFLUSH": "ptx.cp.async.bulk.wait_group"}
_COUNT_LIMIT = 1 << 20


def _copy(
    form: Form, to: Value, source: Value, reads: Value | None, bits: str | None, fills: str | None
) -> None:
    """With .ZFILL, the low bits of the source's address count the bytes at its end to leave out."""
    size = int(bits or 32) // 8
    missing = source & size - 1 if fills else source.like(0)
    length = (source.like(size) - missing).resized(32)
    operation = modelled(f"nvvm.cp.async.ca.shared.global.{size}.s")
    form.suspend(operation, to, source - missing, reads.choose(length, 0) if reads else length)


@cache
def _waits(names: tuple[str, ...]) -> Operation:
    def compute(warps: Warps) -> None:
        for name in names:
            modelled(name).compute(warps)

    return Operation(compute, Scope.THREAD)


def _wait_for_scoreboard(form: Form, scoreboard: str, left: int, operands: Operands) -> None:
    """Only groups of copies are not done at once. Any scoreboards in braces must reach zero."""

    def waits_for(number: str) -> tuple[str, ...]:
        counted = form.context.queues.get(int(number), ()) if number.isdigit() else refuse(number)
        return tuple(name for opcode, name in _WAITS.items() if opcode in counted)

    drained = [name for each in operands.left for name in waits_for(each.strip("{}"))]
    if drained and left:
        refuse(operands.left[0])
    operands.left.clear()
    if names := (*waits_for(scoreboard.removeprefix("SB")), *drained):
        form.suspend(_waits(names), form.immediate(left))


def _move_box(
    form: Form, operands: Operands, way: str, rank: str, im2col: str | None, multicast: str | None
) -> None:
    """The first registers hold the box's address, an mbarrier's if it is loaded, and the coordinates."""
    addresses = 2 if way == "LDG" else 1
    words = operands.words(addresses + int(rank), operands.text().strip("[]"))
    posted = [*map(operands.as_offset, words[:addresses]), operands.address(), *words[addresses:]]
    kind = "s2g" if way == "STG" else "g2s" if multicast else "g2s.cta"
    if im2col or multicast:  # The last operand has a tap's offsets, and above them the mask of ranks.
        packed, count = operands.b32(), int(rank) - 2 if im2col else 0
        posted += (packed >> IM2COL_BITS[count] * n & (1 << IM2COL_BITS[count]) - 1 for n in range(count))
        # No cache hint follows the mask, but that it counts.
        posted += [packed >> 16, form.constant(0), form.constant(1)] if multicast else []
    mode = "im2col" if im2col else "tile"
    form.suspend(modelled(f"nvvm.cp.async.bulk.tensor.{kind}.{mode}.{rank}d"), *posted)


def _initialise(form: Form, old: str, barrier: Value, state: Value) -> None:
    """The state holds the count twice, negated: for every phase, and for the first."""
    form.runs_once = old == "URZ" or refuse(old)
    negated = state >> 1 & _COUNT_LIMIT - 1
    form.require(state.test("eq", negated << 1 | negated << 43), "this is not the state of a new mbarrier")
    form.suspend(modelled("ptx.mbarrier.init"), barrier, state.like(_COUNT_LIMIT) - negated)


# How many arrivals and how many bytes to expect: none, one, or as the register says.
_ARRIVALS = {None: "arrive.expect_tx", "A1T0": "arrive", "ART0": "arrive", "A0TR": "expect_tx"}


def _arrive(
    form: Form, token: str, barrier: Value, amount: Value, counts: str | None, is_posted: str | None
) -> None:
    """Only a reduction, which gives no token, can go to another workgroup."""
    is_remote = is_posted and counts in ("A1T0", "ART0") and form.context.kernel.cluster > 1
    name = (
        "nvvm.mbarrier.arrive.scope.cta.space.cluster" if is_remote else f"ptx.mbarrier.{_ARRIVALS[counts]}"
    )
    operation = modelled(name) if token == "RZ" else refuse(token)
    form.suspend(operation, barrier, 1 if counts == "A1T0" else amount)


def _test_phase(form: Form, barrier: Value, parity: Value) -> Value:
    (is_over,) = form.suspend(modelled("ptx.mbarrier.try_wait.parity"), barrier, parity >> 31, results=["i8"])
    return is_over.test("ne", 0)


def _arrive_when_landed(form: Form, barrier: Value, count: str) -> None:
    form.suspend(modelled("ptx.cp.async.mbarrier.arrive" + ".noinc" * (count == "ARVCNT")), barrier)


TABLE: Table = {
    r"LDGSTS.E(.BYPASS)?(.LTC\d+B)?(.<bits:64|128>)?<fills:.ZFILL>?": (
        "form shared_offset address pred?",
        _copy,
    ),
    "LDGDEPBAR": ("form", lambda form: form.suspend(modelled("ptx.cp.async.commit_group"))),
    "DEPBAR.LE": ("form text literal rest", _wait_for_scoreboard),
    "UTMA<way:LDG|STG>.<rank:[1-5]>D<im2col:.IM2COL>?<multicast:.MULTICAST>?": ("form rest", _move_box),
    "UTMACMDFLUSH": ("form", lambda form: form.suspend(modelled("ptx.cp.async.bulk.commit_group"))),
    "UTMACCTL.(PF|IV)": ("address", lambda _: None),
    "FENCE.VIEW.ASYNC(.[SG])?": ("form", lambda form: form.suspend(modelled("ptx.fence.proxy.async"))),
    "SYNCS.EXCH.64": ("form text shared_offset b64", _initialise),
    "SYNCS.CCTL.IV": (
        "form shared_offset",
        lambda form, at: form.suspend(modelled("ptx.mbarrier.inval"), at),
    ),
    "SYNCS.ARRIVE.TRANS64<is_posted:.RED>?(.<counts:A1T0|ART0|A0TR>)?": (
        "form text shared_offset b32",
        _arrive,
    ),
    "SYNCS.PHASECHK.TRANS64(.TRYWAIT)?": ("pred = form shared_offset b32", _test_phase),
    # The first holds the phase back until the second lets it go, which the second's model does alone.
    "SYNCS.ARRIVE.TRANS64.RED.A0T1": ("text shared_offset b32", lambda *_: None),
    "ARRIVES.LDGSTSBAR.64(.<count:TRANSCNT|ARVCNT>)": ("form shared_offset", _arrive_when_landed),
}
