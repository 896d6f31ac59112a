"""Stands in for the library's inner headers. Kernels name them, though kernel_operator.h has it all."""

import re
from pathlib import Path

from ututil_dumps.base.patterns import lazy_pattern
from ututil_simulators.toolchain.cache import cache_dir, write_whole

_INNER_HEADER = lazy_pattern(
    r"(\w+/)*kernel_(operator_\w+|struct_\w+|utils\w*|macros|type|common|log|tensor|tpipe|event|pop_stack_buffer|\w+_intf)\.h"
    r"|(utils/)?std/(algorithm|cmath|tuple|type_traits|utility)\.h|(\w+/)*tiling/template_argument\.h"
    r"|(lib|adv_api)/(math|activation|reduce|sort|pad|quantization|normalization|index|matmul|matrix"
    r"|filter|select|transpose|utils|std)/[\w/]+\.h"
    r"|utils/init_global_memory\.h|matmul/(matmul|matmul_config|matmul_intf|tiling)\.h"
    r"|(simt|c)_api/[\w/]+\.h|utils/debug/asc_(printf|assert|time|dump)\.h"
    # A tiling header that both sides share may name the host's headers, and use nothing of them here.
    r"|acl/acl\.h|graph/c_types\.h|register/(op_impl_registry|op_def_registry|tilingdata_base)\.h"
    r"|platform/platform_infos?(_def)?\.h|tiling/(tiling_api|platform/platform_ascendc)\.h",
    re.ASCII,
)


def alias_folder() -> Path:
    """To be searched last."""
    return cache_dir() / "aliases"


def is_inner_header(name: str) -> bool:
    return _INNER_HEADER.fullmatch(name) is not None


def add_alias(name: str) -> bool:
    """Supply a header that the compiler missed, if it is one of these."""
    if not is_inner_header(name):
        return False
    (alias_folder() / name).parent.mkdir(parents=True, exist_ok=True)
    write_whole(alias_folder() / name, f'#include "{_stand_in(name)}"\n')
    return True


def _stand_in(name: str) -> str:
    if name.startswith("graph/"):
        return "ututil_enums.h"
    if name.endswith("template_argument.h"):
        return "ascendc/host_api/tiling/template_argument.h"
    return "lib/matmul_intf.h" if "matmul" in name else "kernel_operator.h"
