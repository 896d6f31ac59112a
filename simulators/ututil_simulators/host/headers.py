"""Our headers for host code, under all the names that CANN has for them."""

import importlib.util
import itertools
import re
from pathlib import Path

from ututil_dumps.base.manifest import digest
from ututil_simulators.toolchain.build import Header
from ututil_simulators.toolchain.cache import cache_dir, write_whole
from ututil_simulators.toolchain.compiler import find_host_compiler, include_line

INCLUDE = Path(__file__).parent / "include"
# CANN's headers are spelled from several roots: log/log.h is also op_common/log/log.h.
ROOTS = (INCLUDE, INCLUDE / "shared", INCLUDE / "op_common", INCLUDE / "op_common/op_host")
# Headers whose contents are all in ututil/host.h.
_IN_CORE = """
    register/{op_def_registry,op_def,op_def_factory,op_config_registry,op_impl_registry,tilingdata_base}.h
    register/{device_op_impl_registry,op_impl_kernel_registry,op_ct_impl_registry,register_types}.h
    graph/{types,c_types,ge_error_codes,error_codes,operator,tensor,ascend_string,graph,compiler_def}.h
    graph/{infer_format_context,utils/type_utils}.h securec.h securectype.h utils/extern_math_util.h
    {external/,}ge_common/{ge_,}api_error_codes.h external/graph/{types,operator,ge_error_codes}.h
    {exe_graph/runtime,runtime,external/exe_graph/runtime}/{shape,storage_shape,storage_format,stride,range}.h
    {exe_graph/runtime,runtime,external/exe_graph/runtime}/{tensor,runtime_tensor,tensor_data,runtime_attrs}.h
    {exe_graph/runtime,runtime}/{continuous_vector,tiling_data,compute_node_info,expand_dims_type,base_type}.h
    {exe_graph/runtime,runtime}/{tiling,tiling_parse,infer_shape,infer_shape_range,infer_datatype}_context.h
    {exe_graph/runtime,runtime}/{kernel,kernel_run,extended_kernel,op_execute,exe_res_generation}_context.h
    {utils/tiling/platform,tiling/platform,platform}/platform_ascendc.h
    runtime/base.h
    platform/{platform_infos_def,platform_info_def,soc_spec}.h
"""
_CALLS = (
    "{math/{acos,acosh,asin,asinh,atan,atanh,axpy,ceil,clamp,cos,cosh,cumsum,digamma,erf,erfc,exp,floor,fmod,"
    "frac,hypot,lgamma,log,power,round,sign,sin,sinh,tan,tanh,trunc,xor},"
    "activation/{geglu,gelu,logsoftmax,reglu,sigmoid,silu,softmax,swiglu,swish},"
    "normalization/{batchnorm,deepnorm,groupnorm,layernorm,layernorm_grad,normalize,rmsnorm,welfordfinalize},"
    "quantization/ascend_{quant,dequant,antiquant},reduce/{mean,sum,reduce},sort/{sort,topk},filter/dropout,"
    "{pad,broadcast}/broadcast,pad/pad,transpose/{confusion_transpose,transdata},matmul/{matmul,bmm}}"
)
# Headers that another of ours stands in for.
_PARTS_OF = {
    "tiling/tiling_api.h": f"{{adv_api,lib,tiling}}/{_CALLS}_tiling.h {{adv_api,lib}}/tiling_api.h "
    "{adv_api,lib,tiling}/{sort/sort_tiling_intf,matmul/matmul_tiling_base,matmul/matmul_tilingdata}.h",
    "ascendc/host_api/tiling/template_argument.h": "{utils/,}tiling/template_argument.h",
    "base/alog_pub.h": "{toolchain/,}slog.h {toolchain/,base/,}{dlog_pub,log_types}.h",
    "opdev/platform.h": "aclnn/opdev/platform.h",
    "ututil/acl_version.h": "acl/acl_{rt,base}.h",
    "op_common/log/log.h": "{aclnn/,}opdev/op_log.h",
    "base/err_msg.h": "{,{,common/}util/}error_manager/error_manager.h",
    "op_common/op_host/util/fp16.h": "{,{,op_common/}op_host/}util/bfloat16.h",
    "op_common/op_host/infershape_util.h": ("{,{,op_common/}op_host/}infershape_{elewise,broadcast}_util.h"),
}
_BEFORE_REPOSITORY = {
    # ops-math has a header of this name too, and its build finds CANN's first.
    "op_common/op_host/infershape_reduce_util.h": "op_host/infershape_reduce_util.h",
    # Host code that shares a header with its kernel must not get these functions twice.
    "ututil_division.h": "op_kernel/math_util.h",
}
_WITHOUT_LIBRARY = {
    "op_common/op_host/without_atvoss.h": "atvoss/{broadcast/broadcast,elewise/elewise}_tiling.h"
}


def core_header() -> Header:
    """What every source begins with. Unoptimised, since the code runs for microseconds."""
    flags = ["-O0", "-g", "-ffunction-sections", "-fdata-sections"]
    if find_host_compiler().is_clang:
        # Host code is written for GCC, which lets these pass.
        flags += ["-Wno-c++11-narrowing", "-fno-strict-return", "-fstandalone-debug"]
    return Header(include_line(INCLUDE / "ututil/host.h"), [*flags, *(f"-I{folder}" for folder in ROOTS)])


def first_folder() -> Path:
    """To be searched before the repository's folders."""
    return folder_of(_BEFORE_REPOSITORY)


def alias_folder() -> Path:
    """To be searched after ROOTS."""
    return folder_of({"": _IN_CORE, **_PARTS_OF})


def last_folders() -> list[Path]:
    """To be searched after the libraries too."""
    return [folder_of(_WITHOUT_LIBRARY), *filter(None, [json_package()])]


def json_package() -> Path | None:
    """The include folder of nlohmann json, where pip has installed it."""
    spec = importlib.util.find_spec("nlohmann_json")
    return Path(spec.origin).parent / "include" if spec and spec.origin else None


def folder_of(aliases: dict[str, str]) -> Path:
    """`aliases` has, for a header, the other names under which it is included."""
    folder = cache_dir() / f"host-headers-{digest(repr(aliases).encode())}"
    if not (folder / "complete").exists():
        for target, patterns in aliases.items():
            for name in (name for pattern in patterns.split() for name in _expand(pattern)):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                write_whole(folder / name, target and f"#include <{target}>\n")
        (folder / "complete").touch()
    return folder


def _expand(pattern: str) -> set[str]:
    """Braces, as in a shell."""
    names = {pattern}
    while braced := next((name for name in names if "{" in name), None):
        start = braced.index("{")
        depth, commas = 0, [start]
        for mark in re.compile("[{},]").finditer(braced, start):
            depth += {"{": 1, "}": -1, ",": 0}[mark[0]]
            if depth == 0 or (depth == 1 and mark[0] == ","):
                commas.append(mark.start())
            if depth == 0:
                break
        choices = (braced[left + 1 : right] for left, right in itertools.pairwise(commas))
        names = names - {braced} | {braced[:start] + each + braced[commas[-1] + 1 :] for each in choices}
    return names
