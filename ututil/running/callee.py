"""A kernel or operator that is called with arrays, again and again, instead of through a case."""

import ast
import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ututil.cases.case import Case
from ututil.running.inference import inference_findings
from ututil.running.launching import find_target, known_operator, target_sources
from ututil.running.overtime import Overtime
from ututil.settings import Settings
from ututil.workers import progress
from ututil_dumps.base.errors import InputError, did_you_mean, located
from ututil_dumps.base.findings import Finding
from ututil_dumps.base.manifest import Waiver
from ututil_simulators.ascendc.build import read_kernel, typed_entry
from ututil_simulators.ascendc.entries import Parameter
from ututil_simulators.chips import find_chip
from ututil_simulators.device.allocation import OutputTracker
from ututil_simulators.device.device import Device
from ututil_simulators.host import apply_tiling, inferred_tensors, opdef
from ututil_simulators.host.matmul import with_matmul_tilings
from ututil_simulators.launch import Argument, Launch, LaunchResult, Tensor, flatten

Given = np.ndarray | list[np.ndarray] | None  # one tensor, a list of them, or an absent one
_MOST_TILINGS = 256


@dataclass
class Prepared:
    launch: Launch
    tiling: dict[str, Any] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)  # where the outputs disagree with InferShape
    given: dict[str, np.ndarray] = field(default_factory=dict)  # the caller's array for each tensor


@dataclass
class Ran:
    result: LaunchResult
    written: dict[str, np.ndarray]  # for each output, a flat mask of the elements that were stored


def is_tensors(value: Any) -> bool:
    items = value if isinstance(value, list) and value else [value]
    return all(isinstance(each, np.ndarray) for each in items)


def _stamp(path: Path) -> tuple[int, int] | None:
    with contextlib.suppress(OSError):
        status = path.stat()
        return status.st_ctime_ns, status.st_size
    return None


def _argument(name: str, value: Given, given: dict[str, np.ndarray]) -> Argument:
    """Without data. `given` gains the arrays."""
    if isinstance(value, list):
        return flatten(_argument(f"{name}{number}", each, given) for number, each in enumerate(value))
    if value is None:
        return None
    given[name] = value
    return Tensor(name, value.dtype, value.shape)


def _with_data(arguments: Sequence[Argument], given: Mapping[str, np.ndarray]) -> list[Argument]:
    """An array that is given twice is one piece of memory."""
    first: dict[int, str] = {}

    def filled(tensor: Tensor) -> Tensor:
        array = given[tensor.name]
        owner = first.setdefault(id(array), tensor.name)
        return replace(tensor, data=array, in_place_of=None if owner == tensor.name else owner)

    return [
        list(map(filled, each)) if isinstance(each, list) else each and filled(each) for each in arguments
    ]


def _read_back(tensor: Tensor) -> Tensor:
    return Tensor(tensor.name, tensor.dtype, tensor.shape, in_place_of=tensor.name, is_argument=False)


class Callee:
    """It keeps what was built and tiled, until `is_outdated`."""

    def __init__(self, path: Path, settings: Settings, waivers: Sequence[Waiver] = ()) -> None:
        self.chip, self._settings, self._waivers = find_chip(settings.soc[0]), settings, waivers
        case = Case(name=path.stem, short_name=path.stem, op_type=path.stem, file=path, kernel=path)
        progress.note(stage="the host code")
        known_operator.cache_clear()
        self.kernel, self.operator = find_target(case, settings, self.chip)
        self._stamps = {file: _stamp(file) for file in target_sources(case, settings, self.chip)}
        self._device = Device()
        self._tiled: dict[str, Prepared] = {}
        self._parameters: Sequence[Parameter] | None = None

    @property
    def is_outdated(self) -> bool:
        return any(_stamp(file) != stamp for file, stamp in self._stamps.items())

    def _launch(self, block_dim: int, inputs: Sequence[Argument], outputs: Sequence[Argument]) -> Launch:
        switches = {key: getattr(self._settings, key) for key in ("auto_sync", "saturate_half")}
        return Launch(self.kernel, self.chip, block_dim, inputs, outputs, waivers=self._waivers, **switches)

    def as_operator(
        self, inputs: Sequence[Given], attrs: Mapping[str, Any], outputs: Sequence[Given] | None
    ) -> Prepared:
        """Tensors come in the OpDef's order. Without outputs, InferShape gives them. Raises Refusal."""
        operator = self.operator
        assert operator
        given: dict[str, np.ndarray] = {}

        def arguments(parameters: Sequence[opdef.Parameter], values: Sequence[Given]) -> list[Argument]:
            found = []
            for each, value in zip(parameters, [*values, *[None] * len(parameters)], strict=False):
                value = [value] if each.kind == "dynamic" and isinstance(value, np.ndarray) else value
                found.append(_argument(each.name + "_out" * (each.name in given), value, given))
            return found

        shaped = arguments(operator.inputs, inputs)
        launch = self._launch(
            self._settings.block_dim or self.chip.vector_cores,
            _with_data(shaped, given),
            [] if outputs is None else arguments(operator.outputs, outputs),
        )
        tiled = self._tile(replace(launch, attrs=attrs), shaped)
        filled = _with_data(tiled.launch.inputs, given)
        owners = {id(each.data): each.name for each in reversed(flatten(filled))}

        def placed(tensor: Tensor) -> Tensor:
            source = owners.get(id(given[tensor.name])) if tensor.name in given else None
            return replace(tensor, in_place_of=tensor.in_place_of or source)

        results: list[Argument] = [
            list(map(placed, each)) if isinstance(each, list) else each and placed(each)
            for each in tiled.launch.outputs
        ]
        results += [_read_back(each) for each in flatten(filled) if each.is_state or not operator.outputs]
        launch = replace(tiled.launch, inputs=filled, outputs=results)
        return Prepared(launch, tiled.tiling, tiled.findings, given)

    def _tile(self, launch: Launch, shaped: list[Argument]) -> Prepared:
        """Host code is a process of its own, which takes longer than a small kernel."""
        operator = self.operator
        assert operator
        needs_values = any(each.value_depend for each in operator.inputs)
        key = repr((shaped, launch.outputs, launch.attrs))
        if not needs_values:
            if key in self._tiled:
                return self._tiled[key]
            launch = replace(launch, inputs=shaped)
        progress.note(stage="InferShape")
        findings = []
        if launch.outputs:
            findings = inference_findings(operator, launch)
        elif operator.outputs:
            with located("the call needs `out`"):
                launch = replace(launch, outputs=inferred_tensors(operator, launch))
        progress.note(stage="the tiling function")
        launch, values = apply_tiling(operator, launch)
        tiled = Prepared(launch, msgspec.to_builtins(values, enc_hook=repr), findings)
        if not needs_values and len(self._tiled) < _MOST_TILINGS:
            self._tiled[key] = tiled
        return tiled

    def parameters(self) -> Sequence[Parameter]:
        """Of the kernel's entry. A Python kernel does not say which are pointers."""
        if self._parameters is None:
            if self.kernel.path.suffix == ".py":
                self._parameters = [Parameter(name, None, True) for name in self._python_parameters()]
            else:
                self._parameters = typed_entry(self.kernel, read_kernel(self.kernel, self.chip)).parameters
        return self._parameters

    def _python_parameters(self) -> list[str]:
        path = self.kernel.path
        try:
            body = ast.parse(path.read_bytes(), path).body
        except SyntaxError as error:
            raise InputError(f"{path}:{error.lineno}: {error.msg}") from None
        functions = {each.name: each for each in body if isinstance(each, ast.FunctionDef)}
        public = [name for name in functions if not name.startswith("_")]
        wanted = self.kernel.entry or (public[0] if len(public) == 1 else path.stem)
        if wanted not in functions:
            raise InputError(
                f"{path} has no function {wanted}; give its entry.{did_you_mean(wanted, public)}"
            )
        arguments = functions[wanted].args
        return [each.arg for each in (*arguments.args, *arguments.kwonlyargs)]

    def as_kernel(self, values: Sequence[Any], named: Mapping[str, Any], **options: Any) -> Prepared:
        """Values are for the entry's parameters. `options` are fields of the launch."""
        parameters = self.parameters()
        names = [each.name for each in parameters]
        signature = f"{self.kernel.path.name}: its entry takes ({', '.join(names)})"
        if len(values) > len(names):
            raise InputError(f"{signature}, but {len(values)} arguments were given")
        bound = dict(zip(names, values, strict=False))
        for name in named:
            if name in bound or name not in names:
                problem = "is given twice" if name in bound else "is not one of them"
                raise InputError(f"{signature}, and {name} {problem}")
        bound |= named
        given: dict[str, np.ndarray] = {}
        inputs: list[Argument] = []
        by_value = {}
        for parameter in parameters:
            name, value = parameter.name, bound.get(parameter.name)
            if parameter.is_pointer is not False and "tiling" in name.lower():
                options["tiling"] = value.tobytes() if isinstance(value, np.ndarray) else value
            elif parameter.is_pointer is not False and "workspace" in name.lower():
                options["workspace"] = value.nbytes if isinstance(value, np.ndarray) else value or 0
            elif name not in bound:
                if parameter.is_pointer is not None:  # a Python kernel's may have a default
                    raise InputError(f"{signature}, and {name} was not given")
            elif parameter.is_pointer is not False and (value is None or is_tensors(value)):
                inputs.append(_argument(name, value, given))
            elif parameter.is_pointer:
                raise InputError(f"{signature}, and {name} must be an array, not {value!r:.40}")
            else:
                by_value[name] = value
        if not isinstance(options.get("tiling"), Mapping | bytes | None):
            raise InputError(f"{signature}, and its tiling must be a dict of the struct's fields, or bytes")
        if not isinstance(size := options.get("workspace", 0), int | np.integer) or size < 0:
            raise InputError(f"{signature}, and its workspace must be a number of bytes")
        options["tiling"] = with_matmul_tilings(options.get("tiling"), self.chip.name)
        inputs = _with_data(inputs, given)
        outputs = [_read_back(each) for each in flatten(inputs) if not each.in_place_of]
        launch = replace(
            self._launch(1, inputs, outputs),
            kernel_args=with_matmul_tilings(by_value, self.chip.name),
            **options,
        )
        return Prepared(launch, dict(launch.tiling) if isinstance(launch.tiling, Mapping) else {}, [], given)

    def run(self, launch: Launch, dump_dir: Path | None = None) -> Ran:
        return run_tracked(self._device, launch, dump_dir)


def run_tracked(device: Device, launch: Launch, dump_dir: Path | None, *further: Any) -> Ran:
    """`further` are listeners."""
    progress.note(stage=progress.KERNEL)
    written = {each.name: np.zeros(0, bool) for each in flatten(launch.outputs)}
    listeners = [Overtime, partial(OutputTracker, written=written), *further]
    result = device.launch(launch, listeners, dump_dir=dump_dir, deadline=progress.deadline())  # type: ignore[arg-type]
    return Ran(result, written)
