"""The pipelines, in the order in which they are tried."""

from collections.abc import Collection, Sequence
from functools import cached_property

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.resources import exceeded_limit, grid_for
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.generic import Generic
from gpucodegen.compiler.ir.module import error_at
from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS
from gpucodegen.compiler.pipelines.attention.buffered import BufferedAttention
from gpucodegen.compiler.pipelines.attention.gradients import BufferedGradient, HopperGradient
from gpucodegen.compiler.pipelines.attention.wgmma import HopperAttention
from gpucodegen.compiler.pipelines.convolution.direct_windows import DirectWindows
from gpucodegen.compiler.pipelines.convolution.tile_and_fuse import ImplicitGemm
from gpucodegen.compiler.pipelines.convolution.winograd import Winograd
from gpucodegen.compiler.pipelines.cpu.attention import CpuAttention
from gpucodegen.compiler.pipelines.cpu.matvec import CpuMatvec
from gpucodegen.compiler.pipelines.cpu.mmt4d import CpuMmt4d
from gpucodegen.compiler.pipelines.cpu.transpose import CpuTranspose
from gpucodegen.compiler.pipelines.cpu.vectorize import CpuBase, CpuScalar, CpuVectorize
from gpucodegen.compiler.pipelines.directed.choice import DIRECTED
from gpucodegen.compiler.pipelines.elementwise.pack_unpack import PackUnpack
from gpucodegen.compiler.pipelines.elementwise.staged_transpose import StagedTranspose
from gpucodegen.compiler.pipelines.elementwise.transpose import Transpose
from gpucodegen.compiler.pipelines.elementwise.vectorize import Vectorize, VectorizeLoops
from gpucodegen.compiler.pipelines.matmul.mma_sync import MatmulMmaSync
from gpucodegen.compiler.pipelines.matmul.simt import MatmulSimt
from gpucodegen.compiler.pipelines.matmul.sliced_k import SlicedK
from gpucodegen.compiler.pipelines.matmul.vector_distribute import VectorDistribute
from gpucodegen.compiler.pipelines.matmul.wgmma import MatmulWgmma
from gpucodegen.compiler.pipelines.matmul.wmma import MatmulWmma
from gpucodegen.compiler.pipelines.matrix.problem import is_among
from gpucodegen.compiler.pipelines.pipeline import Pipeline
from gpucodegen.compiler.pipelines.reduction.all_pairs import Scan, Sort
from gpucodegen.compiler.pipelines.reduction.cached_rows import CachedRows
from gpucodegen.compiler.pipelines.reduction.warp_reduction import WarpReduction
from gpucodegen.compiler.pipelines.scalar.base import Base
from gpucodegen.compiler.pipelines.scalar.distribute import Distribute
from gpucodegen.compiler.pipelines.scalar.fallbacks import missed_pipeline
from gpucodegen.compiler.pipelines.scalar.parallel_loops import ParallelLoops
from gpucodegen.compiler.pipelines.side_by_side import suited_to
from gpucodegen.compiler.pipelines.sizing import tiles_in
from gpucodegen.compiler.symbolic.index import Index, product
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning

STRATEGIES: tuple[Pipeline, ...] = (
    Winograd(),
    HopperAttention(),
    BufferedAttention(),
    HopperGradient(),
    BufferedGradient(),
    DirectWindows(),
    *map(ImplicitGemm, (MatmulWgmma(), MatmulMmaSync(), VectorDistribute(), MatmulSimt())),
    MatmulWgmma(),
    SlicedK("matmul_mma_sync", "mma_sync"),
    MatmulMmaSync(),
    MatmulWmma(),
    SlicedK("vector_distribute", "mfma", "wmma_rdna3"),
    VectorDistribute(),
    MatmulSimt(),
    Scan(),
    Sort(),
    CachedRows(),
    WarpReduction(),
    PackUnpack(),
    Transpose(),
    StagedTranspose(),
    Vectorize(),
    VectorizeLoops(),
    ParallelLoops(),
    Distribute(),
    Base(),
    CpuAttention(),
    CpuMmt4d(),
    CpuMatvec(),
    CpuTranspose(),
    CpuVectorize(),
    CpuScalar(),
    CpuBase(),
)

_MOST_PER_THREAD = 1024  # Twice the registers of any GPU. The code is unrolled, so more takes minutes.
_MOST_MAPPED_LOOPS = 10  # As many as the gpu dialect has mapping attributes for.


class _Unchanging(Dispatch):
    """Selection only reads a dispatch, so its ops are found once for all the pipelines."""

    @cached_property
    def ops(self) -> list[Generic]:
        return super().ops


def pipeline_of(dispatch: Dispatch) -> Pipeline:
    config = dispatch.config
    named = {each.strategy: each for each in _named(config.pipeline)}
    dispatch.require_config(config.strategy in named, f"a strategy of {config.pipeline}")
    pipeline, instruction = named[config.strategy], INSTRUCTIONS.get(config.instruction or "")
    if pipeline.units:
        is_usable = instruction and is_among(instruction.unit, pipeline.units) and config.warps
        dispatch.require_config(is_usable, f"warps, and an instruction that {config.pipeline} can use,")
    else:
        is_plain = not config.instruction and config.epilogue == "direct"
        dispatch.require_config(is_plain, "no instruction and no epilogue")
    return suited_to(dispatch, pipeline)


def select(dispatch: Dispatch, target: Target, skipped: Collection[str], tuning: Tuning) -> LoweringConfig:
    """The first pipeline that accepts the dispatch and fits the target, or else the one that is asked for."""
    config = _first_fitting(_Unchanging(dispatch.function), target, skipped, tuning)
    if attributes.BLOCK_SCALED in dispatch.function.attributes and not config.instruction:
        need = f"{dispatch.name} has a scale for each block of k, which {config.pipeline} cannot apply"
        raise error_at(dispatch.function, f"{need}; set fuse_block_scales to false")
    return config


def _first_fitting(
    dispatch: Dispatch, target: Target, skipped: Collection[str], tuning: Tuning
) -> LoweringConfig:
    if tuning.pipeline:
        return _tuned(_named(tuning.pipeline), dispatch, target, tuning)
    declined: dict[str, str] = {}
    accepting: list[Pipeline] = []
    for pipeline in (each for each in STRATEGIES if each.processor == target.traits.processor):
        is_skipped = pipeline.name in skipped and not isinstance(pipeline, Base)
        skip = Rejection("the options skip it") if is_skipped else None
        outcome = skip or _outcome(pipeline, dispatch, target, Tuning())
        if isinstance(outcome, Rejection):
            says_less = pipeline.name in declined and pipeline.unsuited_to(dispatch) is not None
            declined[pipeline.name] = declined[pipeline.name] if says_less else outcome.reason
            continue
        accepting.append(pipeline)
        if not (pipeline.is_refinement and tuning.given()):
            break
    config = _tuned(accepting, dispatch, target, tuning) if tuning.given() else outcome
    assert isinstance(config, LoweringConfig)
    declined.pop(config.pipeline, None)
    return config.model_copy(
        update={"declined": declined, "missed": missed_pipeline(dispatch, config.pipeline)}
    )


def _named(name: str) -> list[Pipeline]:
    return [each for each in (*STRATEGIES, *DIRECTED) if each.name == name]


def _tuned(
    candidates: Sequence[Pipeline], dispatch: Dispatch, target: Target, tuning: Tuning
) -> LoweringConfig:
    refusals = []
    for pipeline in candidates:
        outcome = _outcome(pipeline, dispatch, target, tuning)
        if isinstance(outcome, LoweringConfig):
            return outcome
        refusals.append((pipeline, outcome))
    # The one that would have taken the dispatch untuned says the most, and else the most general.
    untuned = (
        each for each in refusals if not isinstance(_outcome(each[0], dispatch, target, Tuning()), Rejection)
    )
    pipeline, refusal = next(untuned, refusals[-1])
    message = f"{pipeline.name} cannot take {dispatch.name} as tuned: {refusal.reason}; change its tuning"
    raise error_at(dispatch.function, message)


def _outcome(
    pipeline: Pipeline, dispatch: Dispatch, target: Target, tuning: Tuning
) -> LoweringConfig | Rejection:
    if pipeline.processor != target.traits.processor:
        return Rejection(f"it is for a {pipeline.processor.upper()}")
    pipeline = suited_to(dispatch, pipeline)
    if rejection := pipeline.unsuited_to(dispatch):
        return rejection
    with pipeline.as_tiled(dispatch) as tiled:
        outcome = _malformed(tiled, pipeline, tuning) or _fitted(pipeline, tiled, target, tuning)
    if isinstance(outcome, Rejection):
        return outcome
    outcome = outcome.model_copy(update={"pipeline": pipeline.name, "strategy": pipeline.strategy})
    chosen = outcome.model_dump()
    ignored = next((key for key, value in tuning.given().items() if chosen[key] != value), None)
    return Rejection(f"its {ignored} can only be {chosen[ignored]} here") if ignored else outcome


def _malformed(dispatch: Dispatch, pipeline: Pipeline, tuning: Tuning) -> Rejection | None:
    if tuning.workgroup_tile is None and tuning.serial_tiles is None:
        return None
    rows, lengths = pipeline.tile_lengths(dispatch)
    rows = 1 if isinstance(pipeline, Vectorize) else rows
    if tuning.workgroup_tile is not None and len(tuning.workgroup_tile) != rows:
        return Rejection(f"its workgroup_tile needs {rows} sizes")
    if tuning.serial_tiles is not None and list(map(len, tuning.serial_tiles)) != lengths:
        return Rejection(f"its serial_tiles need lists of these lengths: {lengths}")
    return None


def _fitted(
    pipeline: Pipeline, dispatch: Dispatch, target: Target, tuning: Tuning
) -> LoweringConfig | Rejection:
    config = pipeline.configure(dispatch, target, tuning)
    if isinstance(config, Rejection) or isinstance(pipeline, Base):
        return config
    share = pipeline.held_at_once(config) // config.threads
    if tuning.given() and pipeline.vectorize and pipeline.processor == "gpu" and share > _MOST_PER_THREAD:
        return Rejection(f"each thread would hold {share} elements, and the limit is {_MOST_PER_THREAD}")
    extents = dispatch.row_extents
    if len(extents) != len(config.workgroup_tile):  # The pipeline makes one loop of them.
        extents = (product(extents),)
    if len(extents) > _MOST_MAPPED_LOOPS:
        return Rejection(f"it has over {_MOST_MAPPED_LOOPS} parallel loops")
    grid = grid_for(Index.of(tiles_in(extents, config.workgroup_tile)), config.threads, target)
    limit = exceeded_limit([size.as_size() for size in grid], config.threads, config.shared_bytes, target)
    return Rejection(f"it needs {limit}") if limit else config
