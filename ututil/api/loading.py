"""`ututil.load`: kernels and operators as Python functions."""

import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from ututil.api.errors import KernelError, KernelWarning
from ututil.api.messages import Described, KernelCall, OperatorCall, Reply, Request, Source
from ututil.api.runs import Origin, Run, remember
from ututil.api.worker import in_worker, serving
from ututil.cases.tensors import holds_pairs, is_torch, to_torch, values_of
from ututil.limits import MAX_TENSOR_BYTES
from ututil.settings import Settings, convert, load_settings
from ututil.workers.pool import WorkerLost
from ututil_dumps.base.dtypes import parse_dtype, under_our_name
from ututil_dumps.base.errors import InputError, did_you_mean
from ututil_dumps.base.findings import Finding
from ututil_dumps.base.manifest import Waiver
from ututil_simulators.launch import three_axes

PathLike = str | os.PathLike[str]
_Result = TypeVar("_Result")


def _ask(task: Callable[[], _Result], settings: Settings) -> _Result:
    __tracebackhide__ = True
    try:
        return in_worker(task, settings)
    except WorkerLost as lost:
        message = f"{lost.note.get('stage', 'the call')} {lost}"
        raise KernelError([Finding(kind="timeout" if lost.timed_out else "crash", message=message)]) from None
    except Exception as error:
        raise error.with_traceback(None) from None  # the frames of the pool say nothing


class _Arrays:
    """The caller's arrays of one call, and the copies that the run keeps."""

    def __init__(self) -> None:
        self.originals: list[Any] = []
        self.views: list[np.ndarray] = []
        self.copies: list[np.ndarray] = []
        self._numbers: dict[tuple[Any, ...], int] = {}

    def take(self, value: Any) -> Any:
        if isinstance(value, list | tuple) and value and all(map(_is_array, value)):
            return list(map(self.take, value))
        if not _is_array(value):
            return value
        view = values_of(value) if is_torch(value) else under_our_name(value)
        if view.nbytes > MAX_TENSOR_BYTES:
            raise InputError(f"an array has {view.nbytes:,} bytes, and the limit is {MAX_TENSOR_BYTES:,}")
        key = (view.__array_interface__["data"][0], view.shape, view.strides, view.dtype)
        if key not in self._numbers:
            self._numbers[key] = len(self.copies)
            self.originals.append(value)
            self.views.append(view)
            self.copies.append(np.array(view, parse_dtype(view.dtype.name), order="C"))
        return self.copies[self._numbers[key]]

    def store(self, number: int, name: str, values: np.ndarray) -> Any:
        """Returns the caller's own array."""
        original, view = self.originals[number], self.views[number]
        if not view.flags.writeable:
            raise InputError(f"the kernel writes {name}, but that array is read-only")
        if any(other is not view and np.shares_memory(view, other) for other in self.views):
            raise InputError(f"the kernel writes {name}, which overlaps another argument; pass a copy")
        if values.shape != view.shape:  # the kernel has reported a smaller shape
            view.flat[: values.size] = values.ravel()
            return to_torch(values) if is_torch(original) else values
        view[...] = values
        if is_torch(original) and holds_pairs(original):
            as_bytes = sys.modules["torch"].uint8
            original.view(as_bytes).copy_(to_torch(values).view(as_bytes))
        elif is_torch(original) and not original.is_cpu:
            original.detach().copy_(to_torch(values))
        return original


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) or is_torch(value)


class Kernel:
    """A kernel, to be launched as host code would."""

    def __init__(self, described: Described) -> None:
        self._source = described.source
        self.name: str = described.name
        self.soc: str = described.source.settings.soc[0]

    def __repr__(self) -> str:
        return f"<Kernel {self.name} for {self.soc}>"

    def launch(
        self,
        *arguments: Any,
        block_dim: int | None = None,
        tiling_key: int = 0,
        threads: int | Sequence[int] | None = None,
        dynamic_ub: int | None = None,
        **named: Any,
    ) -> Run:
        """Arguments are the entry's parameters, in order or by name. Arrays are written in place."""
        __tracebackhide__ = True
        arrays = _Arrays()
        blocks = (self._source.settings.block_dim or 1) if block_dim is None else block_dim
        options = {"block_dim": blocks.__index__(), "tiling_key": tiling_key, "dynamic_ub": dynamic_ub}
        sides = three_axes([threads] if isinstance(threads, int) else threads) if threads else None
        call = KernelCall(
            list(map(arrays.take, arguments)),
            {name: arrays.take(value) for name, value in named.items()},
            {**options, "threads": sides},
        )
        return self._run(call, arrays)[0]

    def _run(self, call: OperatorCall | KernelCall, arrays: _Arrays) -> tuple[Run, list[Any]]:
        __tracebackhide__ = True
        request = Request(self._source, self.name, call, arrays.copies)
        reply = _ask(partial(serving.call, request), self._source.settings)
        assert isinstance(reply, Reply)  # the pool raises a Refusal
        run = Run(request, reply)
        for entry in run.printed:
            sys.stdout.writelines(f"[{entry.core}] {line}\n" for line in entry.text.splitlines())
        findings = [finding for finding in run.findings if not finding.waived]
        is_stopped = any(finding.kind in ("crash", "timeout") for finding in run.findings)
        if is_stopped or any(each.fails_case or self._source.settings.strict for each in findings):
            raise KernelError(run.findings if is_stopped else findings, run)
        results, as_torch = {}, any(map(is_torch, arrays.originals))
        for name, values in reply.outputs.items():
            if name in reply.places:
                results[name] = arrays.store(reply.places[name], name, values)
            else:
                # Its own memory, so that its views have it as their base.
                own = to_torch(values.copy()) if as_torch else values.copy()
                results[name] = own if isinstance(own, np.ndarray) else own.clone()
            remember(results[name], Origin(run, name))
        for finding in findings:
            file = finding.file or str(self._source.path)
            warnings.warn_explicit(KernelWarning(finding), KernelWarning, file, finding.line or 1)
        return run, [
            [results[name] for name in each] if isinstance(each, list) else each and results[each]
            for each in reply.returned
        ]


class Operator(Kernel):
    """A kernel with host code, which gives its outputs' shapes, its tiling and its blocks."""

    def __init__(self, described: Described) -> None:
        super().__init__(described)
        assert described.declared
        self.inputs, self.outputs, self.attrs = described.declared

    def __repr__(self) -> str:
        parameters = ", ".join((*self.inputs, *(f"{name}=..." for name in self.attrs)))
        return f"<Operator {self.name}({parameters}) -> {', '.join(self.outputs)} for {self.soc}>"

    def __call__(self, *inputs: Any, out: Any = None, **named: Any) -> Any:
        """Inputs go in the OpDef's order or by name, and attributes by name. Several outputs are a tuple."""
        __tracebackhide__ = True
        if len(inputs) > len(self.inputs):
            raise TypeError(f"{self!r} was given {len(inputs)} inputs; attributes go by name")
        given = dict(zip(self.inputs, inputs, strict=False))
        for name in named:
            if name in given:
                raise TypeError(f"{self!r} was given {name} twice")
            if name not in self.inputs and name not in self.attrs:
                raise TypeError(f"{self!r} has no {name!r}.{did_you_mean(name, self.inputs + self.attrs)}")
        given |= {name: named.pop(name) for name in self.inputs if name in named}
        if out is not None and (len(self.outputs) == 1 or not isinstance(out, list | tuple)):
            out = [out]
        if out is not None and len(out) != len(self.outputs):
            raise TypeError(f"{self!r} needs {len(self.outputs)} arrays for `out`, and was given {len(out)}")
        arrays = _Arrays()

        def take(name: str, value: Any) -> Any:
            items = value if isinstance(value, list | tuple) else [value]
            if value is not None and not all(map(_is_array, items)):
                raise TypeError(f"{name} must be a NumPy array or a torch tensor, not {value!r:.40}")
            return arrays.take(value) if items else None

        call = OperatorCall(
            [take(name, given.get(name)) for name in self.inputs],
            {name: value.tolist() if _is_array(value) else value for name, value in named.items()},
            out and [take(name, value) for name, value in zip(self.outputs, out, strict=True)],
        )
        results = self._run(call, arrays)[1]
        return tuple(results) if len(results) > 1 else next(iter(results), None)


def load(
    path: PathLike,
    *,
    soc: str | None = None,
    entry: str | None = None,
    defines: Mapping[str, Any] | None = None,
    include_dirs: Sequence[PathLike] | None = None,
    libraries: Sequence[PathLike] | None = None,
    block_dim: int | None = None,
    timeout: float | None = None,
    strict: bool | None = None,
    auto_sync: bool | None = None,
    saturate_half: bool | None = None,
    waive: Sequence[Mapping[str, Any]] = (),
) -> Any:
    """An `Operator` for an operator's folder or its kernel's file, and a `Kernel` for any other kernel.

    The options are those of `ututil.toml`, which gives those that are left out.
    """
    __tracebackhide__ = True
    place = Path(path).expanduser().absolute()
    if not place.exists():
        near = did_you_mean(place.name, os.listdir(place.parent)) if place.parent.is_dir() else ""  # noqa: PTH208
        raise InputError(f"{place} does not exist.{near}")
    try:
        settings = load_settings(
            soc=soc,
            defines=defines,
            include_dirs=include_dirs,
            libraries=libraries,
            timeout=timeout,
            strict=strict,
            auto_sync=auto_sync,
            saturate_half=saturate_half,
            block_dim=block_dim,
        )
    except InputError as error:
        raise InputError(str(error).removeprefix("--")) from None
    # The file's kernel, entry and blocks are those of its own cases.
    settings = msgspec.structs.replace(settings, kernel=None, entry=entry, block_dim=block_dim)
    source = Source(place, settings, convert(waive, tuple[Waiver, ...], "waive"))
    described = _ask(partial(serving.describe, source, bool(soc) or "soc" in settings.stated), settings)
    return Operator(described) if described.declared else Kernel(described)
