"""`torch.compile(model, backend="gpucodegen")`, which PyTorch finds by its entry point.

AOTAutograd turns Dynamo's graph into ATen ops without mutations. It also applies autocast, restores aliases,
and makes the graph of the gradients, which is compiled in the same way when it is first needed.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd
from torch._guards import TracingContext

from gpucodegen.jit.torch.aliasing import AliasGuard, in_pytorch
from gpucodegen.jit.torch.compiler import Compiler
from gpucodegen.jit.torch.decompositions import decompositions
from gpucodegen.jit.torch.partition import partitioned
from gpucodegen.jit.torch.training import into_passes, with_training_forms


def backend(
    module: Any, inputs: Sequence[Any], options: Mapping[str, Any] | None = None, mode: str | None = None
) -> Callable[..., Any]:
    """`mode` chooses among Inductor's settings, and changes nothing here."""
    compiler, written = Compiler(options or {}), set[int]()
    own = len(
        [*module.named_parameters(remove_duplicate=False), *module.named_buffers(remove_duplicate=False)]
    )

    def compile_graph(graph: Any, _: Sequence[Any]) -> Any:
        return make_boxed_func(partitioned(graph, compiler).forward)

    def compile_forward(graph: Any, examples: Sequence[Any]) -> Any:
        uses = TracingContext.get().fw_metadata.input_info[own:]
        if len(uses) < len(inputs):
            raise _MergedInputs
        written.update(place for place, use in enumerate(uses) if use.mutates_data)
        return compile_graph(graph, examples)

    compile_both = aot_autograd(
        fw_compiler=compile_forward,
        bw_compiler=compile_graph,
        partition_fn=into_passes,
        decompositions=decompositions(),
        keep_inference_input_mutations=True,
    )
    try:
        with with_training_forms():
            compiled: Callable[..., Any] = compile_both(module, inputs)
    except _MergedInputs:
        return in_pytorch(module)
    return AliasGuard(compiled, module, inputs, written) if written else compiled


class _MergedInputs(Exception):
    """AOTAutograd has made overlapping inputs views of one, at offsets that no guard holds."""
