"""linalg.pack and linalg.unpack: a workgroup moves whole inner tiles, padding or trimming as it goes."""

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.packing import PACKS
from gpucodegen.compiler.pipelines.elementwise.staged_transpose import StagedTranspose
from gpucodegen.formats.lowering import Rejection


class PackUnpack(StagedTranspose):
    """Tiles with long rows go straight through registers, and any others by way of shared memory."""

    name = "pack_unpack"
    strategy = ""
    reason = "it packs or unpacks"

    def refusal(self, dispatch: Dispatch, is_transposed: bool) -> Rejection | None:
        return None if PACKS in dispatch.function.attributes else Rejection("it neither packs nor unpacks")
