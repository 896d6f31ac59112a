"""Matches a launch's tensors and values to the parameters of a kernel's entry."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from ututil_dumps.base.errors import InputError, did_you_mean
from ututil_simulators.ascendc.entries import Entry
from ututil_simulators.launch import Argument, Launch, Pointer, flatten


class ByValue(msgspec.Struct, frozen=True):
    value: Any  # a number, a mapping of a struct's fields, or its bytes


Bound = Argument | ByValue | Pointer | Literal["workspace", "tiling"]


def bind(launch: Launch, entry: Entry) -> list[Bound]:
    """What each parameter receives, in order."""
    where = entry.where
    if launch.arguments is not None:
        if len(launch.arguments) != len(entry.parameters):
            raise InputError(f"{where} has other parameters on the device than on the host")
        return [ByValue(each) if isinstance(each, bytes) else each for each in launch.arguments]
    pointers = [parameter.name for parameter in entry.parameters if parameter.is_pointer]
    values = [parameter.name for parameter in entry.parameters if not parameter.is_pointer]
    for_pointers = _bind_pointers(launch, pointers, where)
    if "tiling" in for_pointers and launch.tiling is None:
        name = pointers[for_pointers.index("tiling")]
        if any(each.name == name and each.is_used for each in entry.parameters):
            raise InputError(
                f"{where} reads its `{name}` argument, but the case has no `tiling` "
                "and no host tiling function was found"
            )
    for_values = _bind_values(launch, values, where, tiling_is_free="tiling" not in for_pointers)
    return [(for_pointers if parameter.is_pointer else for_values).pop(0) for parameter in entry.parameters]


def _bind_pointers(launch: Launch, names: list[str], where: str) -> list[Bound]:
    tensors = launch.tensor_arguments()
    # A list is one pointer to a table for an operator, but one pointer a tensor for op_ut_run.
    for candidate in (tensors, flatten(tensors)):
        extras = _extras(launch, names[len(candidate) :])
        taken_for_tensors = names[: len(candidate)]
        if (
            len(names) >= len(candidate)
            and extras is not None
            and (launch.kernel.order or not any(map(_names_tiling, taken_for_tensors[-1:])))
        ):
            return [*candidate, *extras]
    raise InputError(
        f"{where} takes {len(names)} pointers ({', '.join(names)}), but the case gives "
        f"{len(launch.inputs)} inputs and {len(launch.outputs)} outputs, and only a workspace and a tiling "
        "may follow those"
    )


def _names_tiling(name: str) -> bool:
    return "tiling" in name.lower()


def _extras(launch: Launch, names: list[str]) -> list[Bound] | None:
    """The pointers after the tensors, known by their names or else by what the case gives."""
    given: list[Bound] = []
    given += ["workspace"] if launch.workspace is not None else []
    given += ["tiling"] if launch.tiling is not None else []
    named: list[Bound] = [
        "tiling" if _names_tiling(name) else "workspace" if "workspace" in name.lower() else None
        for name in names
    ]
    spare = [each for each in given if each not in named]
    if len(names) == 2 and "workspace" not in named + spare:
        spare.insert(0, "workspace")
    extras = [each or (spare.pop(0) if spare else None) for each in named]
    return extras if None not in extras and len(set(map(str, extras))) == len(extras) else None


def _bind_values(launch: Launch, names: list[str], where: str, tiling_is_free: bool) -> list[Bound]:
    given = launch.kernel_args
    if isinstance(given, Mapping):
        for name in given.keys() - set(names):
            raise InputError(
                f"{where} has no by-value parameter {name!r} for kernel_args.{did_you_mean(name, names)}"
            )
        values = dict(given)
    elif len(given) > len(names):
        raise InputError(f"{where} takes {len(names)} arguments by value, but kernel_args has {len(given)}")
    else:
        values = dict(zip(names, given, strict=False))
    missing = [name for name in names if name not in values]
    if len(missing) == 1 and tiling_is_free and launch.tiling is not None:
        values[missing.pop()] = launch.tiling
    if missing:
        raise InputError(f"{where} takes {', '.join(missing)} by value; give that in the case's kernel_args")
    return [ByValue(values[name]) for name in names]
