"""The names of the targets whose kernels run on the emulator."""

from gpucodegen.build.inputs.config import known_targets, load_target

EMULATED = [name for name in known_targets() if load_target(name).traits.is_emulated]
