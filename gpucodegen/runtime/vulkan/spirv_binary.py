"""What a SPIR-V module says that it needs of a device."""

import struct

from gpucodegen.runtime.folder import BuiltFolder

BINARY = "kernel.spv"
FLOAT64, INT64, SHUFFLE, COOPERATIVE_MATRIX = 10, 11, 65, 6022  # Capabilities.

_MAGIC, _HEADER_WORDS = 0x07230203, 5
_CAPABILITY, _FUNCTION_END = 17, 56  # Opcodes.


def capabilities_of(folder: BuiltFolder) -> set[int]:
    """Reads to the end, as a driver may crash on a module that is cut short."""
    image = folder.read_bytes(BINARY)
    words = struct.unpack_from(f"<{len(image) // 4}I", image)
    if words[:1] != (_MAGIC,):
        raise folder.damaged(f"{BINARY} is not SPIR-V")
    capabilities, at, opcode = set[int](), _HEADER_WORDS, None
    while at < len(words) and (length := words[at] >> 16):
        opcode = words[at] & 0xFFFF
        capabilities.update(words[at + 1 : at + 2] if opcode == _CAPABILITY else ())
        at += length
    if 4 * at != len(image) or opcode != _FUNCTION_END:
        raise folder.damaged(f"{BINARY} is cut short")
    return capabilities
