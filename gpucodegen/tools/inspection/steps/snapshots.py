"""The text of IR that is between two steps, where it need not be valid."""

from mlir import ir

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.module import printed


def text_of(subject: object) -> bytes:
    """All of the module, as a stage would print it if it can. Anything but MLIR prints itself."""
    if not isinstance(subject, ir.Module | ir.OpView | ir.Operation):
        return str(subject).encode()
    root = subject.operation
    while root.parent is not None:
        root = root.parent
    try:
        root.verify()
    except ir.MLIRError:
        return f"{root.get_asm(enable_debug_info=True, print_generic_op_form=True)}\n".encode()
    if attributes.PLAN in root.attributes:
        return printed(root)
    return str(root.get_asm()).encode()
