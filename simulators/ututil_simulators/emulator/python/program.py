"""Runs a kernel written in Python against `ututil.ascendc`."""

import ctypes
import functools
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from ututil_dumps.base.errors import InputError, did_you_mean
from ututil_dumps.base.findings import Finding
from ututil_simulators.emulator.machine.block_cores import ServingEnded, python_core_mix
from ututil_simulators.emulator.machine.core import Core, CoreId
from ututil_simulators.emulator.machine.events import Fault, Site
from ututil_simulators.emulator.machine.python_stacks import enter_kernel, site_of_error
from ututil_simulators.emulator.machine.scheduler import Interruption, time_is_up
from ututil_simulators.emulator.machine.tensors import GlobalTensor
from ututil_simulators.emulator.python.sources import without_bytecode
from ututil_simulators.launch import Argument, Launch, UnsupportedKernel


class NotEmulated(Exception):
    """A kernel asked `ututil.ascendc` for a name that it lacks."""


class _Interrupted(BaseException):
    """Raised in the kernel's thread from outside."""


def _interrupt(core: Core, thread: int) -> None:
    """A loop that calls the API stops at its next instruction. Any other is stopped outside our code."""
    core.machine.stop_at_next_tick()
    frame = sys._current_frames().get(thread)
    while frame and not frame.f_globals.get("__name__", "").startswith("ututil_simulators."):
        frame = frame.f_back
    if frame and frame.f_code is enter_kernel.__code__:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(_Interrupted))


class PythonProgram:
    """The entry takes the inputs and outputs as typed GlobalTensors, then `kernel_args`.

    Parameters named `workspace` and `tiling` get those, the tiling with its fields as attributes.
    """

    has_globals = True  # all of Python
    has_threads = False

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._path = launch.kernel.path.absolute()
        namespace = self._execute_file()
        self._entry = self._find_entry(namespace)
        self._core_mix = python_core_mix(self._path, namespace.get("KERNEL_TASK_TYPE_DEFAULT"))
        self.entry_site = Site(str(self._path), self._entry.__code__.co_firstlineno)
        self.tiling = launch.tiling if isinstance(launch.tiling, bytes) else b""
        self._bind([None] * len(launch.tensor_arguments()), None, None)

    def core_ids(self, block: int) -> Sequence[CoreId]:
        return self._core_mix.core_ids(block, self._launch.chip)

    def text_at(self, core: Core, file: str, line: int, column: int) -> Sequence[tuple[bytes, int]]:
        return []

    def close(self) -> None:
        """Nothing stays loaded."""

    def run(self, core: Core) -> None:
        launch, gm = self._launch, core.machine.gm

        def pointer(argument: Argument) -> Any:
            if isinstance(argument, list):
                return [pointer(tensor) for tensor in argument]
            if argument is None:
                return None
            memory, start = gm.tensors[argument.name], gm.offsets[argument.name]
            return GlobalTensor(memory, start, argument.dtype, max(memory.size - start, 0))

        workspace, raw = (
            GlobalTensor(each, 0, np.dtype("uint8"), each.size) for each in (gm.workspace, gm.tiling)
        )
        tiling = SimpleNamespace(**launch.tiling) if isinstance(launch.tiling, Mapping) else raw
        bound = self._bind([pointer(each) for each in launch.tensor_arguments()], workspace, tiling)
        core.state(Interruption).attempt = functools.partial(_interrupt, core)
        try:
            if launch.debugger == "pdb" and core.core_id.block == 0:
                import pdb

                enter_kernel(pdb.Pdb(nosigint=True).runcall, self._entry, *bound.args, **bound.kwargs)
            else:
                enter_kernel(self._entry, *bound.args, **bound.kwargs)
        except ServingEnded:
            return
        except _Interrupted as error:
            core.site = self._site_of(error)
            raise time_is_up() from None
        except Fault:
            raise
        except (Exception, SystemExit) as error:
            core.site = self._site_of(error)
            if isinstance(error, NotEmulated):
                raise Fault("unsupported", str(error)) from None
            raise Fault("crash", f"the kernel raised {type(error).__name__}: {error}") from None

    def _execute_file(self) -> dict[str, Any]:
        namespace: dict[str, Any] = {"__name__": self._path.stem, "__file__": str(self._path)}
        folder, known = str(self._path.parent), set(sys.modules)
        sys.path.insert(0, folder)
        try:
            with without_bytecode():
                exec(compile(self._path.read_bytes(), self._path, "exec"), namespace)
        except SyntaxError as error:
            raise InputError(f"{error.filename}:{error.lineno}: {error.msg}") from None
        except NotEmulated as error:
            file, line, _ = self._site_of(error)
            raise UnsupportedKernel(
                [Finding(kind="unsupported", file=file, line=line, message=str(error))]
            ) from None
        except (Exception, SystemExit) as error:
            file, line, _ = self._site_of(error)
            raise InputError(f"{file}:{line}: {type(error).__name__}: {error}") from None
        finally:
            sys.path.remove(folder)
            # A worker outlives the case, and must not serve the kernel's sibling modules stale.
            for name in set(sys.modules) - known:
                if Path(getattr(sys.modules[name], "__file__", None) or "/").parent == self._path.parent:
                    del sys.modules[name]
        return namespace

    def _find_entry(self, namespace: dict[str, Any]) -> Callable[..., Any]:
        functions = {
            name: value
            for name, value in namespace.items()
            if inspect.isfunction(value) and value.__code__.co_filename == str(self._path)
        }
        wanted = self._launch.kernel.entry or self._path.stem
        public = [name for name in functions if not name.startswith("_")]
        if wanted not in functions and not self._launch.kernel.entry and len(public) == 1:
            wanted = public[0]
        if wanted not in functions:
            raise InputError(
                f"{self._path}: no function {wanted!r} to launch.{did_you_mean(wanted, functions)}"
            )
        return functions[wanted]

    def _bind(self, tensors: list[Any], workspace: Any, tiling: Any) -> inspect.BoundArguments:
        signature, given = inspect.signature(self._entry), self._launch.kernel_args
        special = {"workspace": workspace, "tiling": tiling}
        named = {name: value for name, value in special.items() if name in signature.parameters}
        if isinstance(given, Mapping):
            named |= given
        else:
            rest = [name for name in list(signature.parameters)[len(tensors) :] if name not in named]
            named |= dict(zip(rest, given, strict=False))
            tensors = [*tensors, *given[len(rest) :]]
        try:
            return signature.bind(*tensors, **named)
        except TypeError as error:
            launch = self._launch
            raise InputError(
                f"{self._path}:{self.entry_site.line}: {self._entry.__name__}{signature} does not fit "
                f"the case's {len(launch.inputs)} inputs, {len(launch.outputs)} outputs "
                f"and {len(given)} kernel_args: {error}"
            ) from None

    def _site_of(self, error: BaseException) -> Site:
        return site_of_error(error, self._launch.kernel) or Site(str(self._path), 1)
