"""Makes an object file's symbols weak, for a linker that has no flags to allow what weak symbols allow."""

import io
from pathlib import Path

import numpy as np

from ututil_simulators.toolchain.cache import Built, Inputs, cached

_SYMBOL = np.dtype([("name", "u4"), ("info", "u1"), ("other", "u1"), ("section", "u2"), ("rest", "2u8")])
_GLOBAL, _WEAK = 1, 2  # in the upper four bits of `info`


def weakened(built: Built, *, undefined: bool) -> Built:
    """A copy whose definitions another may repeat; with `undefined`, whose needs may also go unmet."""
    from elftools.elf.elffile import ELFFile

    def write(output: Path) -> Inputs:
        content = bytearray(built.path.read_bytes())
        table = ELFFile(io.BytesIO(content)).get_section_by_name(".symtab")
        symbols = np.frombuffer(content, _SYMBOL, table.num_symbols(), table["sh_offset"])
        chosen = (symbols["info"] >> 4 == _GLOBAL) & ((symbols["section"] != 0) | undefined)
        symbols["info"][chosen] += (_WEAK - _GLOBAL) << 4
        output.write_bytes(content)
        return {}

    return Built(cached(["weak", built.path.name, undefined], ".o", write).path, built.inputs)
