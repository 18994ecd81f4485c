"""Loading the operands of a later step while this step multiplies."""

from mlir.dialects import gpu

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.index.writer import when
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.walk import enclosing, ops_in
from gpucodegen.compiler.symbolic.conditions import less, minimum
from gpucodegen.compiler.symbolic.division import mod
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.targets.nvidia import copies
from gpucodegen.compiler.transforms.distribute.pipelining.main_loop import Steps, Totals
from gpucodegen.formats.target import Target


def load_keys_ahead(dispatch: Dispatch, target: Target) -> None:
    """Not if there is a single step, or if each has a loop of its own over a long head."""
    loops, contractions = (ops_in(dispatch.function, name) for name in ("scf.for", "vector.contract"))
    if [enclosing(each, "scf.for") for each in contractions] == [loops] * 2 and len(loops) == 1:
        load_ahead(dispatch, target)
    elif dispatch.config.epilogue == "staged":
        with before(ops_in(dispatch.function, "vector.transfer_write")[-1]):
            gpu.BarrierOp()  # The results take the operands' place.


def load_ahead(dispatch: Dispatch, target: Target) -> None:
    """Each step refills the slot that the step before it has read, so one barrier a step is enough."""
    config, steps = dispatch.config, Steps(dispatch)
    require(
        not enclosing(steps.outermost, "scf.for"), steps.outermost, "must not be repeated by a loop around it"
    )
    loads = {"registers", "async"} if target.has_async_copy and config.stages > 1 else {"registers"}
    dispatch.require_config(loads >= set(config.loads), f"only loads by {' or '.join(sorted(loads))}")
    distance, has_async = max(config.stages - 1, 1), "async" in config.loads

    def fill(step: Index, load: str) -> None:
        if load in config.loads and (exists := less(step, steps.count)) != 0:
            with when(exists):
                for ring, tile in steps.tiles(step, load):
                    ring.write(mod(step, config.stages), tile, is_async=load == "async")

    def start_copies(step: Index) -> None:
        if has_async:
            fill(step, "async")
            copies.commit()  # Even if empty: a wait counts groups.

    def one_step(step: Index, totals: Totals) -> Totals:
        if has_async:
            copies.wait(pending=distance - 1)
        gpu.BarrierOp()
        ahead = step + distance
        start_copies(ahead)
        # The last steps load a tile again. LLVM would sink the loads into a branch, behind the products.
        is_needed = less(ahead, steps.count) != 0
        loaded = steps.tiles(minimum(ahead, steps.count - 1), "registers") if is_needed else []
        for _, tile in loaded:
            attributes.mark(tile.owner, attributes.EARLY)
        totals = steps.multiplied(step, mod(step, config.stages), totals)
        if loaded and config.stages == 1:
            gpu.BarrierOp()
        for ring, tile in loaded:
            ring.write(mod(ahead, config.stages), tile)
        return totals

    with before(steps.outermost):
        for first in map(Index.of, range(distance)):
            start_copies(first)
            fill(first, "registers")
        totals = steps.summed(one_step)
        if config.epilogue == "staged":
            gpu.BarrierOp()  # The results take the rings' place.
    steps.replace_with(totals)
