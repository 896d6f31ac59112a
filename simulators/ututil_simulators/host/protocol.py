"""Runs the host program: what it is sent, and what it answers. runtime/main.cpp is the other end."""

import json
import signal
import struct
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from ututil_dumps.base.errors import InputError
from ututil_simulators.host.names import ge_type
from ututil_simulators.host.opdef import REFUSERS, Operator, Refusal, RefusedBy
from ututil_simulators.launch import Argument, Launch, flatten

CPU_SECONDS = 10
WALL_SECONDS = 60  # for code that sleeps, or that spins before main() has set the limit on CPU time
MAX_PRINTED = 16 * 1024
MAX_LOG_LINES = 5
# Statuses that say no more than "failed"; any other is the operator's own code for the refusal.
_GENERIC_STATUSES = {0xFFFFFFFF: "GRAPH_FAILED", 50331649: "GRAPH_PARAM_INVALID"}
_ASKED = {"describe": "the OpDef", "infer": REFUSERS["inference"], "tile": REFUSERS["tiling"]}
_ELEMENTS = {"int": np.int64, "float": np.float32, "bool": np.bool_}
_CAUSES: dict[int, str] = {
    signal.SIGFPE: "divided an integer by zero",
    signal.SIGSEGV: "used a null or wild pointer",
    signal.SIGABRT: "aborted",
}


class Logged(msgspec.Struct):
    file: str
    line: int
    text: str


class Crash(msgspec.Struct):
    signal: int
    on_device: bool  # it touched a tensor whose values the host does not get
    frames: list[int]  # return addresses, the innermost first


class Output(msgspec.Struct):
    dtype: str | None = None
    shape: tuple[int, ...] | None = None


class Answers(msgspec.Struct, forbid_unknown_fields=True):
    """What the program said. A field keeps its default if the command lacks it, or ended before it."""

    log: list[Logged]  # the error messages
    printed: str  # on stdout and stderr
    run_address: int = 0  # of `ututil_run`, for the line table
    crash: Crash | None = None
    # To "describe": each OpDef, as runtime/registry.cpp notes it.
    operators: list[dict[str, Any]] | None = None
    status: int | None = None  # to "infer" and "tile"
    outputs: list[Output] = []  # to "infer"
    # To "tile".
    data: str = ""  # the tiling, in hexadecimal
    block_dim: int = 0
    schedule_mode: int = 0
    key: int = 0
    workspace: int = 0
    need_atomic: bool = False
    plain_struct: int = 0  # the address of a function that returns a pointer to the struct
    # What a template tiling key stands for, or why it stands for nothing.
    kernel_type: str | None = None
    template_arguments: dict[str, Any] = {}
    selected_struct: str | None = None
    bad_key: str | None = None
    selected_keys: str = ""  # all that the scheme lists, while coverage is measured


def run_host(program: Path, command: Literal["describe", "infer", "tile"], request: bytes = b"") -> Answers:
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "printed").open("w+b") as printed:
        file = Path(scratch, "answer")
        file.touch()
        arguments = [str(program), str(file), command, str(CPU_SECONDS)]
        try:
            done = subprocess.run(
                arguments, input=request, stdout=printed, stderr=printed, timeout=WALL_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"the host code did not end within {WALL_SECONDS} s") from None
        printed.seek(0)
        said: dict[str, Any] = {"log": [], "printed": printed.read(MAX_PRINTED).decode(errors="replace")}
        for line in file.read_text(encoding="utf-8", errors="replace").split("\n")[:-1]:
            ((name, value),) = json.loads(line).items()
            said[name] = [*said["log"], value] if name == "log" else value
    answers = msgspec.convert(said, Answers)
    if (answers.operators if command == "describe" else answers.status) is None:
        raise InputError(
            f"{_crash(program, _ASKED[command], answers, done.returncode)}\n{answers.printed}".strip()
        )
    return answers


def refusal(answers: Answers, by: RefusedBy) -> Refusal:
    """With what the function logged as errors, or else what it printed."""
    status = answers.status or 0
    lines = [f"{entry.text.strip()} ({Path(entry.file).name}:{entry.line})" for entry in answers.log]
    lines = (
        list(dict.fromkeys(lines))[:MAX_LOG_LINES] or answers.printed.strip().splitlines()[-MAX_LOG_LINES:]
    )
    reason = "\n".join(lines) or f"it returned {_GENERIC_STATUSES.get(status, status)} and logged nothing"
    return Refusal(reason, by, None if status in _GENERIC_STATUSES else status)


def _crash(program: Path, who: str, answers: Answers, status: int) -> str:
    from ututil_simulators.toolchain.lines import LineTable

    crash = answers.crash
    if crash is None and status < 0:  # main() had not yet set its handlers
        cause = _CAUSES.get(signal.Signals(-status), f"was ended by {signal.Signals(-status).name}")
        return f"the host code {cause} while its OpDef and other global objects were being made"
    if crash is None:
        return f"{who} ended its process with status {status}"
    cause = _CAUSES.get(crash.signal, f"crashed with {signal.Signals(crash.signal).name}")
    if crash.signal == signal.SIGXCPU:
        cause = f"did not return within {CPU_SECONDS} s"
    elif crash.on_device:
        cause = "read the values of a tensor that stays on the device; declare the input with ValueDepend"
    table = LineTable(program)
    # A return address is just past its call, which may be on the next line.
    sites = (table.find(address - 1, answers.run_address) for address in crash.frames)
    site = next(filter(None, sites), None)
    return f"{site.file}:{site.line}: {who} {cause}" if site else f"{who} {cause}"


def encode_call(
    operator: Operator, launch: Launch, attrs: Sequence[Any], blank_outputs: Sequence[int] | None = None
) -> bytes:
    """`launch` has its arguments in the OpDef's order, and `block_dim` is the core count to tell.

    `blank_outputs` replaces its outputs with so many tensors each, which have no dtype or shape yet.
    """
    chip, cores = launch.chip, launch.block_dim
    short_name = "Ascend" + chip.soc.removeprefix("ascend").upper()
    cube_cores = max(cores // 2, 1) if chip.split_cores else cores
    parts = [
        *map(_text, (operator.name, chip.name, short_name)),
        _numbers(chip.npu_arch, cube_cores, cores, chip.split_cores, chip.ub, chip.l1),
        _numbers(chip.l0a, chip.l0b, chip.l0c, chip.system_workspace),
        _arguments(launch.inputs, [parameter.value_depend for parameter in operator.inputs]),
        _arguments(launch.outputs, [False] * len(operator.outputs))
        if blank_outputs is None
        else _blanks(blank_outputs),
        _numbers(len(attrs)),
    ]
    for attribute, value in zip(operator.attrs, attrs, strict=True):
        parts += [_numbers(attribute.type.count("list_")), _attribute(attribute.type, value)]
    return b"".join(parts)


def _numbers(*numbers: int) -> bytes:
    return struct.pack(f"={len(numbers)}q", *numbers)


def _bytes(data: bytes) -> bytes:
    return _numbers(len(data)) + data


def _text(text: str) -> bytes:
    return _bytes(text.encode(errors="replace"))


def _arguments(arguments: Sequence[Argument], with_values: Sequence[bool]) -> bytes:
    lists = [flatten([argument]) for argument in arguments]
    parts = [_numbers(len(lists), *map(len, lists))]
    for tensors, wanted in zip(lists, with_values, strict=True):
        for tensor in tensors:
            origin = tensor.shape if tensor.ori_shape is None else tensor.ori_shape
            parts += map(
                _text, (ge_type(tensor.dtype.name), tensor.format, tensor.ori_format or tensor.format)
            )
            parts.append(_numbers(len(tensor.shape), *tensor.shape, len(origin), *origin))
            values = tensor.data if wanted else None
            parts.append(_numbers(0) if values is None else _numbers(1) + _bytes(values.tobytes()))
    return b"".join(parts)


def _blanks(counts: Sequence[int]) -> bytes:
    blank = b"".join(map(_text, ("DT_UNDEFINED", "ND", "ND"))) + _numbers(0, 0, 0)
    return _numbers(len(counts), *counts) + blank * sum(counts)


def _attribute(kind: str, value: Any) -> bytes:
    if kind == "string":
        return _text(value)
    if kind == "list_list_int":
        return _numbers(len(value)) + b"".join(_attribute("list_int", row) for row in value)
    with np.errstate(over="ignore"):
        data = _bytes(np.array(value, _ELEMENTS[kind.removeprefix("list_")]).tobytes())
    return _numbers(len(value)) + data if kind.startswith("list_") else data
