"""A `torch_npu` whose device is the CPU. It changes torch for good, so its process must end afterwards."""

import contextlib
import importlib.machinery
import importlib.util
import re
import sys
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

import torch

from ututil_dumps.base.errors import InputError
from ututil_simulators.pytorch.build import Extension

_NAME = re.compile(r"npu(:\d+)?")


def _on_cpu(value: Any) -> Any:
    return "cpu" if isinstance(value, str) and _NAME.fullmatch(value) else value


class OnCpu(torch.overrides.TorchFunctionMode):
    """Inside it, the device "npu" is the CPU."""

    def __torch_function__(
        self, function: Callable[..., Any], _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return function(*map(_on_cpu, args), **{key: _on_cpu(each) for key, each in (kwargs or {}).items()})


def _module(name: str, **attributes: Any) -> ModuleType:
    sys.modules[name] = module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, None))
    vars(module).update(attributes)
    return module


def install(device: object) -> None:
    """`device` is what bridge.cpp calls."""

    def nothing(*_: Any, **__: Any) -> None:
        return None

    npu = _module(
        "torch_npu.npu",
        is_available=lambda: True,
        device_count=lambda: 1,
        current_device=lambda: 0,
        device=lambda _: contextlib.nullcontext(),
        manual_seed=torch.manual_seed,
        manual_seed_all=torch.manual_seed,
        **dict.fromkeys(("synchronize", "set_device", "empty_cache", "set_compile_mode"), nothing),
    )
    _module("torch_npu", npu=npu, ututil_device=device)
    torch.npu = npu
    torch.Tensor.is_npu = True
    torch.Tensor.npu = torch.nn.Module.npu = lambda self, *_, **__: self
    torch.ops.load_library = nothing  # the extension is loaded already


def serve_with(device: object) -> None:
    """From now on, in place of the one that was installed."""
    vars(sys.modules["torch_npu"])["ututil_device"] = device


def import_extension(extension: Extension, names: Iterable[str]) -> ModuleType:
    """An import of any of the names then gives it."""
    try:
        if extension.module:
            loader = importlib.machinery.ExtensionFileLoader(extension.module, str(extension.path))
            module = importlib.util.module_from_spec(
                importlib.machinery.ModuleSpec(extension.module, loader, origin=str(extension.path))
            )
            loader.exec_module(module)
        else:
            import ctypes

            ctypes.CDLL(str(extension.path))
            module = ModuleType("extension")
    except (ImportError, OSError, RuntimeError) as error:
        cause = str(error).removeprefix(f"{extension.path}: ")
        raise InputError(f"the torch extension does not load: {cause}") from None
    sys.modules.update(dict.fromkeys(names, module))
    return module
