"""JAX's lowered and exported functions. Their StableHLO marks donated arguments, and lacks unused ones."""

from typing import Any

from gpucodegen.jit.traced import Traced


def from_lowered(lowered: Any, with_locations: bool) -> Traced:
    kept = lowered._lowering.compile_args["kept_var_idx"]  # Only an export tells this in public.
    return Traced(
        lowered.as_text(debug_info=with_locations), lowered.in_tree, sorted(kept), lowered.out_tree.num_leaves
    )


def from_exported(exported: Any) -> Traced:
    kept = exported.module_kept_var_idx
    return Traced(exported.mlir_module(), exported.in_tree, kept, len(exported.out_avals))
