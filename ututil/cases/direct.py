"""`[[case]]` tables of `ututil.toml`: tensors from a data script, from `.bin` files, or drawn at random."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from ututil.cases.case import Call, Case, DataFile, Random, Slot, TensorSpec, map_slots, specs
from ututil.cases.data import check_size, read_data_file
from ututil.cases.golden import NamedGolden
from ututil.cases.keys import ByteCount, LaunchKeys, RandomKeys, refuse_stray_keys, tensor_rule, unique_name
from ututil.cases.ranges import widen_ranges
from ututil.cases.script import Script, Written, run_script
from ututil.settings import LAUNCH_KEYS, Settings, as_list, convert, read_settings, resolve_path
from ututil_dumps.base.dtypes import parse_dtype
from ututil_dumps.base.errors import InputError, located
from ututil_simulators.chips import find_chip

Shape = list[Annotated[int, Meta(ge=0)]]


class TensorTable(RandomKeys, forbid_unknown_fields=True):
    name: str | None = None
    file: str | None = None  # an input's data, or an output's golden
    initial: str | int | float | None = None  # a file or a value that an output holds before the launch
    in_place_of: str | None = None  # the input that an output is
    dtype: str | None = None
    shape: Shape | None = None
    size: ByteCount | None = None  # bytes to allocate, where the kernel uses more than the shape covers
    format: str = "ND"
    value: list[Any] | int | float | bool | None = None
    rule: str | dict[str, Any] | None = None


# A file's name is short for a table with that one key, a list is a tensor list, and "" is an absent tensor.
Entry = str | TensorTable | list[str | TensorTable]


class CaseTable(LaunchKeys, forbid_unknown_fields=True):
    name: str | None = None
    op: str | None = None
    soc: str | list[str] | None = None
    script: str | None = None
    script_args: list[str | int | float] = []  # noqa: RUF012
    script_folder: str = "."
    script_needs: list[str] = []  # noqa: RUF012
    dtype: str | None = None
    shape: Shape | None = None
    inputs: list[Entry] = []  # noqa: RUF012
    outputs: list[Entry] = []  # noqa: RUF012
    attrs: dict[str, Any] | list[Any] = []  # noqa: RUF012
    golden: str | None = None
    tiling: str | dict[str, Any] | None = None
    expect: Literal["success", "failed"] = "success"


@dataclass(frozen=True)
class SavedGolden:
    """Expected outputs that lie in files, or were written by the data script."""

    outputs: Sequence[TensorSpec]

    def __call__(self, call: Call) -> list[Any]:
        return [None if isinstance(spec.source, Random) else _saved_values(spec) for spec in self.outputs]


def _saved_values(spec: TensorSpec) -> np.ndarray:
    if isinstance(spec.source, DataFile):
        return read_data_file(spec.source, spec.dtype, spec.shape)
    assert isinstance(spec.source, np.ndarray)
    return spec.source.reshape(spec.shape)


def _locate(text: str, folder: Path, written: Written | None) -> Path:
    path = resolve_path(folder, text)
    if written is None:
        if not path.is_file():
            raise InputError(f"{path} does not exist")
        return path
    if not written.place(path).is_file():
        names = [str(file.relative_to(written.root).name) for file in written.files]
        raise InputError(f"the script did not write {text}; it wrote {', '.join(names) or 'nothing'}")
    return written.place(path)


def _tensor(
    tensor: TensorTable, name: str, table: CaseTable, folder: Path, written: Written | None
) -> TensorSpec:
    """What the tensor does not say is taken from the array that the script saved, else from the case."""
    file = _locate(tensor.file, folder, written) if tensor.file else None
    saved = written.array(file) if written and file else None
    dtype_name = tensor.dtype or (saved.dtype if saved else table.dtype)
    if dtype_name is None:
        raise InputError("it needs a dtype")
    dtype = parse_dtype(dtype_name)
    source: Random | DataFile | np.ndarray = DataFile(file, not tensor.size) if file else tensor.random()
    shape: Sequence[int] | None = tensor.shape
    if tensor.value is not None and not file:
        try:
            source = np.array(tensor.value, dtype)
        except (ValueError, TypeError, OverflowError) as error:
            raise InputError(f"its value is not an array of {dtype}: {error}") from None
        shape = source.shape if shape is None else shape
    if shape is None:
        shape = saved.shape if saved else table.shape
    if shape is None and file:
        shape = [file.stat().st_size // dtype.itemsize]
    if shape is None:
        raise InputError("it needs a shape")
    if tensor.value is not None and not file and np.ndim(tensor.value) == 0:
        source = np.broadcast_to(np.asarray(source), shape)
    spec = TensorSpec(name, dtype, tuple(shape), source, tensor.format, size=tensor.size)
    if tensor.size and tensor.size < (needed := max(spec.nbytes, file.stat().st_size if file else 0)):
        raise InputError(f"its size is {tensor.size} bytes, but its data takes {needed}")
    spec = replace(spec, in_place_of=tensor.in_place_of)
    if isinstance(tensor.initial, int | float):
        try:
            return replace(spec, initial=np.array(tensor.initial, dtype))
        except (ValueError, OverflowError):
            raise InputError(f"{dtype} cannot hold its `initial`, {tensor.initial}") from None
    if tensor.initial:
        return replace(
            spec,
            initial=read_data_file(DataFile(_locate(tensor.initial, folder, written)), dtype, spec.shape),
        )
    return spec


def _slots(role: str, table: CaseTable, folder: Path, written: Written | None, taken: set[str]) -> list[Slot]:
    def tensor(entry: str | TensorTable, index: int) -> TensorSpec:
        given = TensorTable(file=entry) if isinstance(entry, str) else entry
        stem = Path(given.file).stem.removeprefix("input_") if given.file and role == "input" else None
        with located(f"{role}s[{index}]"):
            if given.in_place_of and role == "input":
                raise InputError("`in_place_of` is for an output")
            if given.initial is not None and role == "input":
                raise InputError("`initial` is for an output; an input's data is its `file`")
            name = unique_name(given.name or stem or f"{role}{index}", taken)
            spec = _tensor(given, name, table, folder, written)
            return replace(spec, rule=tensor_rule(given.rule, role == "output"))

    return [
        [tensor(item, index) for item in entry]
        if isinstance(entry, list)
        else tensor(entry, index)
        if entry
        else None
        for index, entry in enumerate(table.inputs if role == "input" else table.outputs)
    ]


def _check_in_place(case: Case) -> None:
    inputs = {spec.name: (spec.dtype, spec.shape) for spec in specs(case.inputs)}
    for spec in specs(case.outputs):
        if spec.in_place_of and inputs.get(spec.in_place_of) != (spec.dtype, spec.shape):
            raise InputError(
                f"{spec.name}: `in_place_of` must name an input of its dtype and shape ({', '.join(inputs)})"
            )
        if spec.in_place_of and spec.initial is not None:
            raise InputError(f"{spec.name} starts as the input {spec.in_place_of}, so it takes no `initial`")


def with_tensors(case: Case, table: CaseTable, folder: Path, written: Written | None = None) -> Case:
    """Fill in tensors, golden and tiling. A script's files are read now, while they exist."""
    taken: set[str] = set()
    case = replace(
        case,
        inputs=_slots("input", table, folder, written, taken),
        outputs=_slots("output", table, folder, written, taken),
        null_if_absent=True,
    )
    check_size(case)
    _check_in_place(case)
    if written:

        def loaded(spec: TensorSpec) -> TensorSpec:
            return replace(spec, source=_saved_values(spec)) if isinstance(spec.source, DataFile) else spec

        try:
            case = replace(
                case, inputs=map_slots(loaded, case.inputs), outputs=map_slots(loaded, case.outputs)
            )
        except InputError as error:
            raise InputError(str(error).replace(str(written.root), "")) from None

    outputs = specs(case.outputs)
    files = [spec.source.path for spec in outputs if isinstance(spec.source, DataFile)]
    starts = [entry.initial for entry in table.outputs if isinstance(entry, TensorTable)]
    files += [resolve_path(folder, text) for text in starts if text and isinstance(text, str) and not written]
    without = [spec.name for spec in outputs if isinstance(spec.source, Random)]
    has_files = len(without) < len(outputs)
    without = [name for name in without if name not in case.ignore_outputs]
    if table.golden:
        if has_files:
            raise InputError("give the case a `golden` or each output a `file`, not both")
        golden = NamedGolden(table.golden, case.file.parent)
        case = replace(case, golden=golden)
        files += filter(None, [golden.file])
    elif outputs and not without:
        case = replace(case, golden=SavedGolden(outputs))
    elif case.expect.outcome == "success":
        lack = (
            f"{without[0]} has no `file` and the case no `golden`" if without else "the case has no outputs"
        )
        raise InputError(f"{lack}, so there is nothing to compare")

    if isinstance(table.tiling, str):
        files.append(_locate(table.tiling, folder, written))
        case = replace(case, tiling=files[-1].read_bytes())
    else:
        case = replace(case, tiling=table.tiling)
    return replace(case, sources=[*case.sources, *files])


def _from_script(table: CaseTable, script: Script, where: str, case: Case, seed: int) -> Case:
    with located(where), run_script(script, seed) as written:
        case = replace(with_tensors(case, table, script.folder, written), prepare=None)
    return widen_ranges(case, seed) if table.golden else case


def _case(named: Case, table: CaseTable, where: str) -> Case:
    folder = named.file.parent
    socs = [find_chip(soc).name for soc in as_list(table.soc)] if table.soc else None
    case = replace(named, attrs=table.attrs, socs=socs, **table.fields(folder, table.expect == "failed"))
    if not table.script:
        case = with_tensors(case, table, folder)
        return replace(case, prepare=widen_ranges) if table.golden else case
    script = Script(
        resolve_path(folder, table.script),
        resolve_path(folder, table.script_folder),
        [str(argument) for argument in table.script_args],
        [resolve_path(folder, text) for text in table.script_needs],
    )
    golden_file = NamedGolden(table.golden or "", folder).file
    sources = [*script.files(), *filter(None, [golden_file])]
    return replace(case, prepare=partial(_from_script, table, script, where), sources=sources)


def _file_wide_keys(own: Settings) -> dict[str, Any]:
    """What a settings file says of the launch, as keys of its cases."""
    default = Settings()
    keys = LAUNCH_KEYS
    values = {key: getattr(own, key) for key in keys if getattr(own, key) != getattr(default, key)}
    return {key: str(value) if isinstance(value, Path) else value for key, value in values.items()}


def load_cases(path: Path, settings: Settings) -> list[Case]:
    return cases_of(path, *read_settings(path), settings)


def cases_of(path: Path, own: Settings, tables: list[dict[str, Any]], settings: Settings) -> list[Case]:
    """`own` is what the file says beside its tables."""
    # A file elsewhere is not the run's settings, but its own cases were written to have it.
    elsewhere = own.file != settings.file
    cases = []
    repeats: Counter[str] = Counter()
    for number, given in enumerate(tables, 1):
        kernel = given.get("kernel") or own.kernel
        op_type = str(given.get("op") or (Path(str(kernel).replace("\\", "/")).stem if kernel else ""))
        short_name = str(given.get("name") or f"{op_type or 'case'}_{number}")
        name = f"{short_name}__{repeats[short_name]}" if repeats[short_name] else short_name
        repeats[short_name] += 1
        named = Case(name=name, short_name=short_name, op_type=op_type or short_name, file=path)
        where = f"{path}: [[case]] {number} ({short_name})"
        try:
            refuse_stray_keys(given, CaseTable.__struct_fields__)
            table = convert((_file_wide_keys(own) if elsewhere else {}) | given, CaseTable, "")
            case = _case(named, table, where)
        except InputError as error:
            case = replace(named, error=f"{where}: {error}")
        if elsewhere:
            case = replace(
                case,
                include_dirs=(*case.include_dirs, *own.include_dirs),
                defines={**own.defines, **case.defines},
            )
        cases.append(case)
    return cases
