"""One set of sizes for a whole kernel."""

from collections.abc import Mapping

from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.tools.profile.launches import Call, first_launches


def usual_call(folder: BuiltFolder, given: Mapping[str, int]) -> tuple[dict[str, int], dict[str, Call | str]]:
    """The largest sizes that a profile tries, and by dispatch its launch at those, or why there is none."""
    calls = (call for call in first_launches(folder, given).values() if isinstance(call, Call))
    sizes: dict[str, int] = {}
    for call in sorted(calls, key=lambda call: sum(call.sizes.values())):
        sizes |= call.sizes
    return sizes, first_launches(folder, {**given, **sizes})
