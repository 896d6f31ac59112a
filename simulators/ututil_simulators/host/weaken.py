"""Makes an object file's symbols weak, for a linker that has no flags to allow what weak symbols allow."""

import io

import numpy as np

from ututil_dumps.base.files import replacing
from ututil_simulators.toolchain.compiler import Built

_SYMBOL = np.dtype([("name", "u4"), ("info", "u1"), ("other", "u1"), ("section", "u2"), ("rest", "2u8")])
_GLOBAL, _WEAK = 1, 2  # in the upper four bits of `info`


def weakened(built: Built, *, undefined: bool) -> Built:
    """A copy whose definitions another may repeat; with `undefined`, whose needs may also go unmet."""
    from elftools.elf.elffile import ELFFile

    copy = built.path.with_stem(f"{built.path.stem}-{1 + undefined}")
    if not copy.exists():
        content = bytearray(built.path.read_bytes())
        table = ELFFile(io.BytesIO(content)).get_section_by_name(".symtab")
        symbols = np.frombuffer(content, _SYMBOL, table.num_symbols(), table["sh_offset"])
        chosen = (symbols["info"] >> 4 == _GLOBAL) & ((symbols["section"] != 0) | undefined)
        symbols["info"][chosen] += (_WEAK - _GLOBAL) << 4
        with replacing(copy) as aside:
            aside.write_bytes(content)
    return Built(copy, built.sources)
