"""From a forward case with a `gradient` to the case that checks that backward kernel."""

import ast
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ututil.cases.case import Call, Case, Expect, Random, TensorSpec, map_slots, specs
from ututil.cases.data import as_tensor, make_inputs, random_values
from ututil.cases.differences import Slope, gradient
from ututil.cases.discovery import is_case_file, is_inferred, search, squash
from ututil.cases.loading import load_cases
from ututil.cases.reference import Arrays, input_arrays, precise_golden_of
from ututil.running.launching import Target, core_count, find_target, own_tiling
from ututil.settings import Settings
from ututil.verdict.compare.rules import Rule
from ututil.verdict.compare.sizes import FEW, measure_sizes
from ututil.words import count_of
from ututil_dumps.base.dtypes import is_floating, limits_of
from ututil_dumps.base.errors import InputError
from ututil_simulators.chips import Chip
from ututil_simulators.launch import flatten
from ututil_simulators.toolchain.source import read_source

_SLOPE_NOISE = 1e-7  # of the forward results: what finite differences leave of a gradient that is 0
_INPUT_WORDS = ("x", "input", "self")
_OUTPUT_WORDS = ("y", "output", "out", "result", "")
_NOT_TENSORS = re.compile(r"(?i)workspace|tiling")


@dataclass(frozen=True)
class SlopeGolden:
    slopes: Sequence[Slope]

    def __call__(self, call: Call) -> list[np.ndarray]:
        """At a kink any value will do, so the kernel's own stands. The case's note counts those."""
        pairs = zip(self.slopes, flatten(call.outputs), strict=True)
        return [np.where(smooth, values, np.asarray(out.data, float)) for (values, smooth), out in pairs]


def backward_launch(forward: Case, settings: Settings) -> Case:
    """The backward kernel with its launch keys: those of its own first case, or else the forward case's."""
    path = forward.gradient
    assert path
    if not path.exists():
        raise InputError(f"the backward kernel {path} does not exist")
    plain = replace(forward, gradient=None, is_backward=True, golden=None, inputs=(), outputs=())
    if (path / "op_host").is_dir():
        return replace(plain, kernel=path, entry=None, template_args=(), tiling=None, tiling_key=None)
    if path.is_file() and not is_case_file(path):
        return replace(plain, kernel=path, entry=None)
    files = [file for file in search(path).files if not is_inferred(file)]
    cases = [case for file in files for case in load_cases(file, settings)]
    if own := next((case for case in cases if not case.error and specs(case.outputs)), None):
        return replace(
            own, block_dim=forward.block_dim or own.block_dim, sweep=forward.sweep, is_backward=True
        )
    raise InputError(f"{path} is no kernel file, no operator's folder, and has no usable case")


def backward_case(forward: Case, seed: int, settings: Settings, chip: Chip) -> Case:
    """It is given the forward case's inputs, its golden's outputs and random gradients, as it names them."""
    if forward.golden is None:
        raise InputError("a `gradient` needs a golden to take finite differences of")
    backward = backward_launch(forward, settings)
    target = find_target(backward, settings, chip)
    arrays = input_arrays(forward, seed)
    results = precise_golden_of(forward, arrays)
    generator = np.random.default_rng(seed)
    upstream = {
        spec.name: random_values(Random(value_range=(-1, 1)), spec.dtype, spec.shape, generator)
        for spec in specs(forward.outputs)
        if is_floating(spec.dtype) and spec.name in results
    }
    inputs, outputs = [], []
    for name, spec, is_gradient in _roles(
        forward, find_target(forward, settings, chip), backward, target, chip
    ):
        if is_gradient and spec.name in arrays:
            outputs.append((name, spec))
            continue
        values = (upstream if is_gradient else arrays | results).get(spec.name)
        if values is None:
            raise InputError(f"the backward kernel takes {name}, but the golden does not give {spec.name}")
        with np.errstate(over="ignore"):
            inputs.append(TensorSpec(name, spec.dtype, spec.shape, values.astype(spec.dtype), spec.format))
    if not outputs or not upstream:
        raise InputError(f"{target.kernel.path.name} has no gradient of a floating input among its outputs")
    slopes = [gradient(forward, arrays, upstream, spec.name) for _, spec in outputs]
    rough, total = sum(int((~slope.smooth).sum()) for slope in slopes), sum(s.values.size for s in slopes)
    if 2 * rough > total:
        raise InputError(f"the golden has no derivative at {rough:,} of {count_of(total, 'element')}")

    tiling = backward.tiling
    if callable(tiling) and tiling is forward.tiling:  # it expects the forward case's tensors
        call = Call(forward, make_inputs(forward, seed), map_slots(as_tensor, forward.outputs))
        tiling = own_tiling(call, core_count(backward, target, settings, chip))
    return replace(
        backward,
        inputs=inputs,
        outputs=[TensorSpec(name, spec.dtype, spec.shape, format=spec.format) for name, spec in outputs],
        attrs=_attrs(backward, target),
        tiling=tiling,
        golden=SlopeGolden(slopes),
        rule=Rule("mixed", noise=_noise(results, [spec for _, spec in outputs])),
        expect=Expect(),
        notes=[f"not compared, as the golden has no derivative there: {count_of(rough, 'element')}"][:rough],
    )


def _noise(results: Arrays, gradients: Sequence[TensorSpec]) -> float:
    """A few elements may all lie where the forward result is flat, and rounding it decides the gradient."""
    few = [8 * limits_of(spec.dtype).eps for spec in gradients if math.prod(spec.shape) < FEW]
    sizes = [measure_sizes(each, np.dtype(float)).typical for each in results.values() if each.size]
    return max([_SLOPE_NOISE, *few]) * max(sizes, default=0.0)


def _attrs(backward: Case, target: Target) -> Mapping[str, Any] | Sequence[Any]:
    if target.operator is None:
        return backward.attrs
    names = [attribute.name for attribute in target.operator.attrs]
    if isinstance(backward.attrs, Mapping):
        return {name: value for name, value in backward.attrs.items() if name in names}
    return backward.attrs[: len(names)]


def _tensor_names(case: Case, target: Target, chip: Chip) -> list[str]:
    """The inputs and then the outputs, as the OpDef or else the kernel's entry names them."""
    if target.operator:
        return [each.name for each in (*target.operator.inputs, *target.operator.outputs)]
    path, text = target.kernel.path, read_source(target.kernel.path)
    if path.suffix != ".py":
        from ututil_simulators.ascendc.build import read_kernel, typed_entry

        entry = typed_entry(target.kernel, read_kernel(target.kernel, chip), case.tiling)
        names = [parameter.name for parameter in entry.parameters if parameter.is_pointer]
    else:
        try:
            functions = [node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)]
        except SyntaxError as error:
            raise InputError(f"{path}:{error.lineno}: SyntaxError: {error.msg}") from None
        named = [each for each in functions if each.name == (target.kernel.entry or path.stem)]
        names = [argument.arg for each in (named or functions)[-1:] for argument in each.args.args]
        by_value = case.kernel_args
        names = (
            [name for name in names if name not in by_value]
            if isinstance(by_value, Mapping)
            else names[: len(names) - len(by_value)]
        )
    return [name for name in names if not _NOT_TENSORS.search(name)]


def _roles(
    forward: Case, forward_target: Target, backward: Case, target: Target, chip: Chip
) -> list[tuple[str, TensorSpec, bool]]:
    """Each backward argument's name, the forward tensor that it stands for, and whether as its gradient."""
    inputs, outputs = specs(forward.inputs), specs(forward.outputs)
    known = dict.fromkeys(_INPUT_WORDS, inputs[0]) if inputs else {}
    known |= dict.fromkeys(_OUTPUT_WORDS, outputs[0]) if outputs else {}
    declared = _tensor_names(forward, forward_target, chip)
    if len(declared) == len(inputs + outputs):
        known |= {_bare(name): spec for name, spec in zip(declared, inputs + outputs, strict=True)}
    known |= {_bare(spec.name): spec for spec in inputs + outputs}

    names = _tensor_names(backward, target, chip)
    first_output = len(target.operator.inputs) if target.operator else len(names)
    floating = [spec for spec in inputs if is_floating(spec.dtype)]
    roles = []
    for index, name in enumerate(names):
        bare = _bare(name)
        of = re.fullmatch(r"(?:grad(?:ient)?s?|d)(.*)|(.*)grad", bare)
        subject = known.get(of[1] or of[2] or "") if of else None
        if index >= first_output and subject not in inputs and index - first_output < len(floating):
            roles.append((name, floating[index - first_output], True))
        elif bare in known:
            roles.append((name, known[bare], False))
        elif subject:
            roles.append((name, subject, True))
        else:
            raise InputError(
                f"cannot tell what {name} of {target.kernel.path.name} is. Name each argument after a "
                f"forward tensor ({', '.join(spec.name for spec in inputs + outputs)}), "
                "or as its gradient: dx, grad_x or x_grad"
            )
    return roles


def _bare(name: str) -> str:
    return re.sub(r"^gm(?=.)|(?<=.)(gm|ptr)$", "", squash(name))
