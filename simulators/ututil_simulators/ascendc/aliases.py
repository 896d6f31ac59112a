"""Stands in for the library's inner headers. Kernels name them, though kernel_operator.h has it all."""

import re
from pathlib import Path

from ututil_simulators.launch import Kernel
from ututil_simulators.toolchain.compiler import cache_dir, write_whole
from ututil_simulators.toolchain.source import included_names, local_includes, read_source

_INNER_HEADER = re.compile(
    r"(\w+/)*kernel_(operator_\w+|utils|type|common|log|tensor|tpipe|event|\w+_intf)\.h"
    r"|(lib|adv_api)/(math|activation|reduce|sort|pad|quantization|normalization|index|matmul|matrix)"
    r"/[\w/]+\.h"
    # A tiling header that both sides share may name the host's headers, and use nothing of them here.
    r"|acl/acl\.h|graph/c_types\.h|register/(op_impl_registry|op_def_registry|tilingdata_base)\.h",
    re.ASCII,
)


def alias_folder(kernel: Kernel) -> Path:
    """A folder, to be searched last, that has each inner header which this kernel names."""
    folder = cache_dir() / "aliases"
    for path in local_includes(kernel.path, kernel.include_dirs):
        for name in filter(_INNER_HEADER.fullmatch, included_names(read_source(path))):
            if not (folder / name).exists():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                write_whole(folder / name, f'#include "{_stand_in(name)}"\n')
    return folder


def _stand_in(name: str) -> str:
    if name.startswith("graph/"):
        return "ututil_enums.h"
    return "lib/matmul_intf.h" if "matmul" in name else "kernel_operator.h"
