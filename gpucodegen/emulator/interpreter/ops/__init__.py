"""What each op does. Importing a module here registers its decoders."""

from gpucodegen.emulator.interpreter.ops import (  # noqa: F401
    accesses,
    arithmetic,
    control,
    hopper,
    linalg,
    matrices,
    threads,
    vectors,
    views,
    wgmma,
    wmma,
)
