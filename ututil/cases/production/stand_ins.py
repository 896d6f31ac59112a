"""The few names of TTK and ATK that goldens import, and the packages that they may lack."""

import contextlib
import importlib.util
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import ml_dtypes
import numpy as np

from ututil.cases import tensors
from ututil.cases.usercode import seed_globals, user_code
from ututil_dumps.base.dtypes import is_floating, under_our_name
from ututil_dumps.base.errors import InputError

REGISTRY = "__executors__"
_PACKAGES = {
    "torch": "torch",
    "tensorflow": "tensorflow-cpu",
    "torchvision": "torchvision",
    "scipy": "scipy",
    "en_dtypes": "en_dtypes",
}


def to_torch(values: np.ndarray, *_: object, **__: object) -> Any:
    """A type that torch lacks becomes a wider one with the same values."""
    import torch  # noqa: F401

    values = under_our_name(np.array(values, order="C"))
    if not tensors.torch_has(values.dtype):
        values = values.astype(np.float32 if is_floating(values.dtype) else np.int8)
    return tensors.to_torch(values)


def from_torch(tensor: Any) -> np.ndarray:
    return tensors.values_of(tensor.detach().contiguous())


def seed_all(seed: int = 0) -> None:
    seed_globals(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


@dataclass
class InputDataset:
    """The arguments of one call. Those without a name are positional."""

    args: list[Any] = field(default_factory=list)
    kwargs: dict[str, Any] = field(default_factory=dict)


class Launching(BaseException):
    """Stops an executor where it would hand its arguments to the device."""


class BaseApi:
    def __init__(self, task_result: Any) -> None:
        self.task_result = task_result
        self.device, self.device_id = task_result.device, 0
        self.api_name = task_result.case_config.name
        self.output, self.change_flag = None, False

    def init_by_input_data(self, input_data: InputDataset) -> Any:
        """An executor may change the arguments here."""

    def change_data_dtype(self, data: Any, old: Any, new: Any) -> Any:
        """Casts the tensors of one dtype, wherever they lie in `data`."""
        if isinstance(data, dict):
            return {name: self.change_data_dtype(each, old, new) for name, each in data.items()}
        if isinstance(data, list | tuple):
            return type(data)([self.change_data_dtype(each, old, new) for each in data])
        if getattr(data, "dtype", None) != old:
            return data
        self.change_flag = True
        return data.to(new)


class FunctionApi(BaseApi):
    def __call__(self, input_data: InputDataset, with_output: bool = False) -> Any:
        package, *names = self.api_name.split(".")
        function: Any = importlib.import_module(package)
        for name in names:
            function = getattr(function, name)
        return function(*input_data.args, **input_data.kwargs)


class AclnnBaseApi(BaseApi):
    def __init__(self, task_result: Any, backend: object = None) -> None:
        super().__init__(task_result)
        self.device = "pyaclnn"

    def init_by_input_data(self, input_data: InputDataset) -> Any:
        raise Launching

    def __getattr__(self, name: str) -> Any:
        raise Launching  # all else that the real class has works on the device's tensors


def register(name: str) -> Callable[[type], type]:
    def mark(executor: Any) -> type:
        # In its module, since two classes of one file may have the same name.
        vars(sys.modules[executor.__module__]).setdefault(REGISTRY, {})[name] = executor
        return executor

    return mark


class _Anything(type):
    """A name that only annotations, logging and the device's side use."""

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return cls

    def __call__(cls, *_: object, **__: object) -> Any:
        return cls


def _unused(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return _Anything(name, (), {})


_ATK_UNUSED = (
    "common.log",
    "configs.results_config",
    "tasks.backends.lib_interface.acl_wrapper",
    "tasks.dataset.base_dataset",
)
_NAMES: dict[str, dict[str, Any]] = {
    "ttk.utilities.dtypes": {
        "numpy_to_torch_tensor": to_torch,
        "torch_to_numpy_tensor": from_torch,
        **{
            f"numpy_{name.removesuffix('fnu')}".replace("e2m1fn", "e2m1"): partial(getattr, ml_dtypes, name)
            for name in (
                "bfloat16",
                "int4",
                "float8_e4m3fn",
                "float8_e5m2",
                "float8_e8m0fnu",
                "float4_e2m1fn",
            )
        },
        "numpy_float4_e1m2": lambda: importlib.import_module("en_dtypes").float4_e1m2,
        "numpy_hifloat8": lambda: importlib.import_module("en_dtypes").hifloat8,
    },
    "atk.configs.dataset_config": {"InputDataset": InputDataset},
    "atk.tasks.api_execute": {"register": register},
    "atk.tasks.api_execute.base_api": {"BaseApi": BaseApi},
    "atk.tasks.api_execute.function_api": {"FunctionApi": FunctionApi},
    "atk.tasks.api_execute.aclnn_base_api": {"AclnnBaseApi": AclnnBaseApi},
    **{f"atk.{name}": {"__getattr__": _unused} for name in _ATK_UNUSED},
    # Executors import it for their branch that runs on a device.
    "torch_npu": {},
}


def _modules() -> dict[str, ModuleType]:
    modules: dict[str, ModuleType] = {}
    for dotted, names in _NAMES.items():
        parts = dotted.split(".")
        for count in range(1, len(parts) + 1):
            name, parent = ".".join(parts[:count]), ".".join(parts[: count - 1])
            if name not in modules:
                modules[name] = importlib.util.module_from_spec(ModuleSpec(name, None, is_package=True))
                if parent:
                    setattr(modules[parent], parts[count - 1], modules[name])
        vars(modules[dotted]).update(names)
    vars(modules["ttk.utilities"]).update(_NAMES["ttk.utilities.dtypes"])
    return modules


_MODULES = _modules()


def _tensorflow_mode(folder: Path) -> contextlib.AbstractContextManager[Any]:
    """One operator's golden may turn eager execution off for the whole process, where the next needs it."""
    context = sys.modules.get("tensorflow.python.eager.context")
    if context is None or any(b"disable_" in path.read_bytes() for path in folder.glob("*.py")):
        return contextlib.nullcontext()
    return context.eager_mode()


class MissingPackage(InputError):
    """A golden imports what is not installed."""


@contextlib.contextmanager
def tool_code(folder: Path, doing: str) -> Iterator[None]:
    """`user_code`, with the stand-ins importable."""
    added = {name: module for name, module in _MODULES.items() if name not in sys.modules}
    if "torch_npu" in added and importlib.util.find_spec("torch_npu"):  # torch itself then loads the real one
        del added["torch_npu"]
    sys.modules.update(added)
    try:
        with user_code(folder, doing), np.errstate(all="ignore"), _tensorflow_mode(folder):
            warnings.simplefilter("ignore")
            yield
    except InputError as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, ModuleNotFoundError):
            cause = cause.__cause__
        if (
            isinstance(cause, ModuleNotFoundError)
            and (name := (cause.name or "").partition(".")[0]) in _PACKAGES
        ):
            raise MissingPackage(
                f"the golden in {folder} needs {name}, which is not installed; "
                f"install {_PACKAGES[name]} in the Python that runs ututil"
            ) from cause
        raise
    finally:
        for name in added:
            sys.modules.pop(name, None)
