"""The golden of an ATK case: an executor beside its file, or the torch function that it names."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np

from ututil.cases.case import NotForKernel
from ututil.cases.production.calls import Entry
from ututil.cases.production.stand_ins import (
    REGISTRY,
    AclnnBaseApi,
    FunctionApi,
    InputDataset,
    Launching,
    from_torch,
    seed_all,
    to_torch,
    tool_code,
)
from ututil.cases.tensors import torch_has
from ututil.cases.usercode import load_module
from ututil_dumps.base.dtypes import as_dtype, is_floating
from ututil_dumps.base.errors import InputError

Named = Sequence[tuple[str, Any]]  # a call's arguments in order, with arrays for its tensors


def executor_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*.py") if path.is_file() and b"atk." in path.read_bytes())


def removed_names(files: Sequence[Path]) -> frozenset[str]:
    """The arguments that executors take out before the aclnn call, as far as their text tells."""
    pattern = rb"""(?:\bdel +\w+\.kwargs\[|\.kwargs\.pop\()["'](\w+)"""
    return frozenset(name.decode() for path in files for name in re.findall(pattern, path.read_bytes()))


def map_arrays(function: Callable[[Any], Any], value: Any) -> Any:
    """Apply a function to every array or torch tensor in an argument or a result."""
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map_arrays(function, each) for each in value)
    return function(value) if isinstance(value, np.ndarray) or hasattr(value, "detach") else value


def _widened(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32) if is_floating(values.dtype) and values.itemsize < 4 else values


def _forms(arguments: Named) -> list[Any]:
    return [map_arrays(lambda each: (each.dtype, each.shape), value) for _, value in arguments]


@contextlib.contextmanager
def _staying_on_cpu() -> Iterator[None]:
    """An executor moves the tensors that it makes to the device."""
    import torch

    def on_cpu(value: Any) -> Any:
        return "cpu" if isinstance(value, str) and re.fullmatch(r"npu(:\d+)?", value) else value

    def redirect(_: Any, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return function(*map(on_cpu, args), **{name: on_cpu(each) for name, each in (kwargs or {}).items()})

    mode = type("OnCpu", (torch.overrides.TorchFunctionMode,), {"__torch_function__": redirect})
    with mode(), mock.patch.object(torch.Tensor, "npu", lambda tensor, *_, **__: tensor, create=True):
        yield


def _narrowed_again(sent: Named, arguments: Named) -> Named:
    """Tensors of a type that torch lacks reached the executor in a wider one."""
    unnamed = iter([value for name, value in arguments if not name])
    narrowed = []
    for name, value in sent:
        original = dict(arguments).get(name) if name else next(unnamed, None)
        if (
            isinstance(original, np.ndarray)
            and isinstance(value, np.ndarray)
            and not torch_has(original.dtype)
        ):
            value = as_dtype(value, original.dtype)
        narrowed.append((name, value))
    return narrowed


def _dataset(arguments: Named) -> InputDataset:
    given = [(name, map_arrays(to_torch, value)) for name, value in arguments]
    return InputDataset([value for name, value in given if not name], {n: value for n, value in given if n})


@dataclass(frozen=True)
class Executors:
    folder: Path
    files: Sequence[Path]
    entry: Entry
    seed: int

    def _class(self, registered: str | None) -> Any:
        """None if no file registers that name."""
        with tool_code(self.folder, "the executor"):
            import torch  # noqa: F401  # before the seed is set

            for path in self.files:
                if kind := vars(load_module(path)).get(REGISTRY, {}).get(registered):
                    return kind
        return FunctionApi if registered == "function" else None

    def _started(self, kind: Any, device: str, data: InputDataset) -> Any:
        """An executor that has made its changes to the arguments. Each draws the same random numbers."""
        seed_all(self.seed)
        task = SimpleNamespace(
            device=device,
            backend=device,
            name=device,
            device_id=0,
            case_config=self.entry,
            output_info_list=[],
        )
        executor = kind(task, None) if issubclass(kind, AclnnBaseApi) else kind(task)
        with contextlib.suppress(Launching):
            executor.init_by_input_data(data)
        return executor

    def _golden_class(self) -> Any:
        if kind := self._class(self.entry.api_type or "function"):
            return kind
        raise NotForKernel(f"no file in {self.folder} registers the executor {self.entry.api_type!r}")

    def _sent(self, arguments: Named, device: str) -> Named:
        kinds = self._golden_class(), self._class(self.entry.aclnn_api_type)
        with tool_code(self.folder, "the executor needs a device to make its arguments"), _staying_on_cpu():
            data = _dataset(arguments)
            for kind in filter(None, kinds):
                self._started(kind, device, data)
            given = [*(("", value) for value in data.args), *data.kwargs.items()]
            sent = [(name, map_arrays(from_torch, value)) for name, value in given]
            return _narrowed_again(sent, arguments)

    def for_device(self, arguments: Named) -> Named:
        """The arguments as the executors would hand them to the aclnn function."""
        self._golden_class()
        try:
            return self._sent(arguments, "pyaclnn")
        except InputError as error:
            # It moves them to the device. Its branch for the CPU serves, if that changes only their values.
            with contextlib.suppress(InputError):
                sent = self._sent(arguments, "cpu")
                if _forms(sent) == _forms(arguments):
                    return sent
            raise NotForKernel(str(error)) from None

    def _results(self, arguments: Named) -> Any:
        kind = self._golden_class()
        with tool_code(self.folder, "the executor failed"):
            data = _dataset(arguments)
            result = self._started(kind, "cpu", data)(data, with_output=True)
            if result is None:
                raise InputError("it returned None")
            return map_arrays(lambda each: each if isinstance(each, np.ndarray) else from_torch(each), result)

    def results(self, arguments: Named, widen: bool) -> Any:
        """With `widen`, half-precision inputs become float32, unless the executor then fails."""
        if widen:
            with contextlib.suppress(InputError):
                return self._results([(name, map_arrays(_widened, value)) for name, value in arguments])
        return self._results(arguments)
