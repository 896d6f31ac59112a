"""The operator that a test file belongs to, and the chips that its cases are for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ututil.cases.case import Case, NotForKernel, TensorSpec, map_slots
from ututil.cases.data import as_tensor
from ututil.settings import Settings, folder_settings, stated_chips
from ututil_dumps.base.dtypes import DTYPES, is_packed, is_small_float
from ututil_dumps.base.errors import InputError
from ututil_simulators.chips import CHIPS, DEFAULT_CHIP, Chip, find_chip
from ututil_simulators.host import Operator, Parameter, Refusal, apply_tiling, find_operator
from ututil_simulators.host.inference import disagreements, infer_outputs
from ututil_simulators.host.names import arch_folders, is_arch_folder
from ututil_simulators.launch import Argument, Kernel, Launch
from ututil_simulators.runtime.aclnn.places import Places
from ututil_simulators.toolchain.source import read_source


@dataclass(frozen=True)
class Subject:
    kernel: Path  # the operator's folder, unless the settings name a kernel
    folder: Path
    operator: Operator  # as it is declared for `chip`
    chip: Chip
    socs: tuple[str, ...]  # the chips of this run that the file is for

    def case(self, name: str, file: Path, line: int | None = None) -> Case:
        return Case(
            name=name,
            short_name=name,
            op_type=self.operator.name,
            file=file,
            line=line,
            kernel=self.kernel,
            socs=self.socs,
            default_soc=self.chip.name,
        )

    def places(self, settings: Settings) -> Places:
        """Where its aclnn functions are looked for."""
        return Places([self.folder], self.chip, settings.include_dirs, settings.defines, settings.libraries)

    def launch(self, case: Case, inputs: Sequence[Argument]) -> Launch:
        """For the host code alone."""
        outputs = map_slots(as_tensor, case.outputs)
        return Launch(
            Kernel(self.operator.kernel), self.chip, self.chip.vector_cores, inputs, outputs, case.attrs
        )

    def with_inferred_shapes(self, case: Case, inputs: Sequence[Argument]) -> Case:
        """A golden often drops or keeps dimensions of 1. Where only those differ, InferShape decides.

        Torch cannot return most small types, so InferDataType decides where it names one.
        """
        try:
            inferred = infer_outputs(self.operator, self.launch(case, inputs))
        except Refusal:  # the run reports it
            return case
        shapes = {each.name: each.shape for group in inferred for each in group}
        dtypes = {each.name: each.dtype for group in inferred for each in group}

        def shaped(spec: TensorSpec) -> TensorSpec:
            shape, dtype = shapes.get(spec.name), DTYPES.get(dtypes.get(spec.name) or "")
            if dtype is not None and (is_small_float(dtype) or is_packed(dtype)):
                spec = replace(spec, dtype=dtype)
            if shape is None or [n for n in shape if n != 1] != [n for n in spec.shape if n != 1]:
                return spec
            return replace(spec, shape=tuple(shape))

        return replace(case, outputs=map_slots(shaped, case.outputs))

    def takes(self, case: Case, inputs: Sequence[Argument]) -> bool:
        """Whether the host code accepts the case as it is."""
        launch = self.launch(case, inputs)
        try:
            apply_tiling(self.operator, launch)
            return not disagreements(self.operator, launch)
        except Refusal:
            return False

    def output_name(self, parameter: Parameter) -> str:
        is_in_place = any(each.name == parameter.name for each in self.operator.inputs)
        return f"{parameter.name}_out" if is_in_place else parameter.name


def member_name(name: str, index: int) -> str:
    """Of a tensor in a list, as the host code's matching reads it."""
    return f"{name.removesuffix('_out')}_{index}{'_out' * name.endswith('_out')}"


def skipped_file(path: Path, reason: object) -> list[Case]:
    return [Case(name=path.name, short_name=path.name, op_type="", file=path, skip=str(reason))]


def operator_folder(path: Path) -> Path:
    folder = next((up for up in path.parents if (up / "op_host").is_dir()), None)
    # The unit tests have folders of the same names.
    while folder and "tests" in folder.parts[-2:]:
        folder = next((up for up in folder.parents if (up / "op_host").is_dir()), None)
    if folder is None:
        raise NotForKernel(f"no folder above {path.name} has an op_host/, so its operator is not known")
    if not (folder / "op_kernel").is_dir():
        raise NotForKernel(f"{folder} has no op_kernel/, so there is no Ascend C kernel to run")
    return folder


def chips_of(path: Path, folder: Path) -> tuple[list[Chip], str]:
    """The chips that a file can be for, and why.

    The host code builds only for a chip that it knows, so this reads the OpDef's text.
    """
    chips = sorted(CHIPS.values(), key=lambda chip: chip.name != DEFAULT_CHIP)
    if arch := next(filter(is_arch_folder, path.parts[len(folder.parts) :]), None):
        return [chip for chip in chips if arch in arch_folders(chip)], f"it lies in {arch}/"
    texts = (read_source(file) for file in (folder / "op_host").rglob("*.cpp"))
    declared = {
        soc
        for text in texts
        if "AddConfig" in text
        for soc in re.findall(r'"((?:ascend|kirin|mc\d)\w+)"', text)
    }
    chips.sort(key=lambda chip: (chip.name != DEFAULT_CHIP, chip.soc != "ascend950"))
    reason = f"the OpDef declares {', '.join(sorted(declared))}"
    return [chip for chip in chips if chip.soc in declared or not declared], reason


def chips_for_run(path: Path, folder: Path, settings: Settings) -> list[Chip]:
    """Raises NotForKernel where the file is for none of this run's chips."""
    possible, reason = chips_of(path, folder)
    stated = stated_chips(path, settings)
    chips = [chip for chip in map(find_chip, stated) if chip in possible] if stated else possible[:1]
    if not chips:
        advice = f"it is for {possible[0].name}, not {', '.join(stated or ())}" if possible else None
        raise NotForKernel(f"{reason}, so {advice or 'it is for no chip that ututil runs'}")
    return chips


def find_subject(path: Path, settings: Settings) -> Subject:
    """Builds the host code. Raises NotForKernel where the file is not for this run."""
    folder = operator_folder(path)
    chips = chips_for_run(path, folder, settings)
    layers = [*folder_settings(path, settings), settings]
    kernel = settings.kernel or folder
    operator = find_operator(
        kernel,
        chips[0],
        [each for layer in layers for each in layer.include_dirs],
        {name: value for layer in reversed(layers) for name, value in layer.defines.items()},
        [each for layer in layers for each in layer.libraries],
    )
    if operator is None:
        raise InputError(f"{folder / 'op_host'} has no host code, which the cases of {path.name} need")
    return Subject(kernel, folder, operator, chips[0], tuple(chip.name for chip in chips))
