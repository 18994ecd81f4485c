"""Convolution as an implicit matrix product: windows and padding are gathered as each tile is loaded."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mlir import ir

from gpucodegen.compiler.analysis.contraction import find_contraction
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.implicit_gemm import has_windows
from gpucodegen.compiler.performance.time_model import Demand
from gpucodegen.compiler.pipelines.matmul.common import MatmulPipeline
from gpucodegen.compiler.pipelines.pipeline import Pipeline
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.transforms.merge_loops import to_implicit_gemm
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning

_NARROWEST = 4  # With fewer filters or pixels, nearly all of a matrix tile would be padding.


class ImplicitGemm(Pipeline):
    """Merges the loops, and leaves the rest to a pipeline for matrix products."""

    name = "tile_and_fuse"
    is_refinement = True

    def __init__(self, product: MatmulPipeline) -> None:
        self._product = product
        self.strategy, self.units = product.name, product.units
        self.tile = (to_implicit_gemm, *product.tile)
        self.vectorize = product.vectorize
        self.distribute = product.distribute

    def unsuited_to(self, dispatch: Dispatch) -> Rejection | None:
        return None if has_windows(dispatch) else Rejection("it is not a contraction over windows")

    @contextmanager
    def as_tiled(self, dispatch: Dispatch) -> Iterator[Dispatch]:
        scratch = ir.Module.create()
        with ir.InsertionPoint(scratch.body):
            copy = Dispatch(dispatch.function.operation.clone())
        to_implicit_gemm(copy)
        yield copy

    def demand(self, dispatch: Dispatch, target: Target, size_of: Callable[[Index], int]) -> Demand | None:
        with self.as_tiled(dispatch) as product:
            return self._product.demand(product, target, size_of)

    def configure(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig | Rejection:
        product = find_contraction(dispatch)
        if (
            product is None
            or min(product.extents[loop].bounds[1] for loop in (product.m, product.n)) < _NARROWEST
        ):
            return Rejection(f"it has under {_NARROWEST} filters or pixels")
        outcome = self._product.configure(dispatch, target, tuning)
        reason = f"a contraction of gathered {product.operand_type}, as one matrix product"
        return outcome if isinstance(outcome, Rejection) else outcome.model_copy(update={"reason": reason})
