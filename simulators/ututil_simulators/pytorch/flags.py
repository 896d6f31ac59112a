"""How to compile and link against the installed torch."""

import sysconfig
from pathlib import Path

import torch

from ututil_dumps.base.errors import InputError
from ututil_simulators.toolchain.build import Header

_TORCH = Path(torch.__file__).parent
# What nearly every extension instantiates is compiled with the headers, once.
_PRELUDE = """
#include <torch/extension.h>
#include <torch/library.h>
#include <torch/csrc/autograd/custom_function.h>
#include <iostream>
#include <random>
namespace ututil::pytorch {
inline void instantiate(pybind11::module_& module, torch::Library& library) {
    at::Tensor (*unary)(const at::Tensor&) = nullptr;
    module.def("unary", unary, "");
    library.impl("unary", unary);
}
}
"""


def torch_header() -> Header:
    python = Path(sysconfig.get_paths()["include"])
    if not (python / "Python.h").is_file():
        raise InputError(f"a torch extension needs {python}/Python.h; install Python's development files")
    folders = (_TORCH / "include", _TORCH / "include/torch/csrc/api/include", python)
    flags = ["-std=c++20", "-O0", "-g0", "-fvisibility=hidden", "-DTORCH_API_INCLUDE_EXTENSION_H"]
    flags.append(f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}")
    return Header(_PRELUDE, [*flags, *(f"-isystem{folder}" for folder in folders)])


def link_flags() -> list[str]:
    libraries = ("c10", "torch", "torch_cpu", "torch_python")
    return ["-shared", f"-L{_TORCH / 'lib'}", *(f"-l{name}" for name in libraries)]
