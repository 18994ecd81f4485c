"""A way round a fault of LLVM 22, which may split an aligned address into two misaligned parts.

    s_load_dword s12, s[0:1], 0x6        with a base that is 10 past a multiple of 16

The hardware drops the two low bits of each part, and loads the wrong word. It happens in loops where a
whole wave reads the same elements of one or two bytes. The scalar unit takes no volatile load.
"""

import re

_CONSTANT_OFFSET = re.compile(rb"^\s*s_load_.*[ :]-?0x([0-9a-f]+)\b", re.MULTILINE)
_GLOBAL_LOAD = re.compile(r"= load (?!volatile|atomic)(?=[^,]*, ptr addrspace\(1\))")


def has_misaligned_scalar_load(listing: bytes) -> bool:
    return any(int(offset, 16) % 4 for offset in _CONSTANT_OFFSET.findall(listing))


def without_scalar_loads(llvm_ir: str) -> str:
    return _GLOBAL_LOAD.sub("= load volatile ", llvm_ir)
