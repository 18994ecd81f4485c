"""Where a formula reads other tensors."""

from dataclasses import dataclass

from gpucodegen.compiler.frontend.graph.scalars import Contents, Guarded, Load, Loop, Node, Reduce, Scalar


@dataclass(frozen=True)
class Use:
    node: Node
    load: Load | None  # None where the whole tensor is needed.
    is_guarded: bool
    reduced: tuple[Loop, ...] | None  # The loops of the reduction that it is in.


def uses_in(body: Scalar) -> list[Use]:
    found: list[Use] = []
    seen = set()

    def visit(scalar: Scalar, is_guarded: bool, reduced: tuple[Loop, ...] | None) -> None:
        if (scalar, is_guarded, reduced) in seen:
            return
        seen.add((scalar, is_guarded, reduced))
        if isinstance(scalar, Load | Contents):
            found.append(Use(scalar.node, scalar if isinstance(scalar, Load) else None, is_guarded, reduced))
        for child in scalar.children:
            if isinstance(scalar, Reduce):
                visit(child, is_guarded, scalar.loops if child in scalar.updates else ())
            else:
                visit(
                    child,
                    is_guarded or (isinstance(scalar, Guarded) and child is not scalar.condition),
                    reduced,
                )

    visit(body, False, None)
    return found
