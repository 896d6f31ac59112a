"""Whether a launch fits op_ut_run, which hands a kernel its inputs and outputs and nothing else."""

import math
import re
from typing import NamedTuple

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.patterns import lazy_pattern
from ututil_simulators.launch import Kernel, Launch, flatten

_COMMENT_OR_STRING = lazy_pattern(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_ENTRY = lazy_pattern(r'extern\s+"C"\s+([\w\s]*?)\bvoid\s+(\w+)\s*\(([^(){};]*)\)\s*\{')
_FIRST_DECLARED = lazy_pattern(r'^[ \t]*extern "C"[^(]*\(', re.MULTILINE)


class Misfit(InputError):
    """CANN's tools cannot make this launch. The message is a clause that says why."""


class Entry(NamedTuple):
    name: str
    # It reads the kernel as strict UTF-8, and takes the first line that starts with `extern "C"`.
    found_by_op_ut_run: bool


def check_fit(launch: Launch) -> Entry:
    """The entry that op_ut_run must call. Raises Misfit."""
    kernel = launch.kernel
    if kernel.path.suffix.lower() in (".py", ".asc"):
        raise Misfit(f"op_ut_run takes only .cpp kernels, not {kernel.path.name}")
    for needed, what in (
        (launch.tiling is not None or kernel.prelude or launch.tiling_key, "tiling"),
        (launch.workspace, "workspace"),
        (launch.kernel_args, "scalar or struct arguments"),
        (kernel.template_args, "template arguments"),
        (kernel.order, "tensors in another order"),
    ):
        if needed:
            raise Misfit(f"op_ut_run passes a kernel no {what}")
    for output in flatten(launch.outputs):
        if output.in_place_of or (output.data is not None and output.data.any()):
            raise Misfit(f"op_ut_run can start the output {output.name} only as zeros")
    if launch.debugger:
        raise Misfit("only the emulator runs under a debugger")
    if empty := [t.name for t in flatten([*launch.inputs, *launch.outputs]) if not math.prod(t.shape)]:
        raise Misfit(f"op_ut_run cannot allocate the empty tensor {empty[0]}")

    try:
        text = kernel.path.read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"{kernel.path}: {error.strerror}") from None
    code = _COMMENT_OR_STRING.sub(lambda match: match[1] or " ", text)
    entry = _find_entry(kernel, code)
    _check_parameters(launch, entry, code)
    first = _FIRST_DECLARED.search(text)
    is_first = bool(first and re.search(rf"void\s+{entry[2]}\s*\(", first[0]))
    return Entry(entry[2], is_first and "\N{REPLACEMENT CHARACTER}" not in text)


def _find_entry(kernel: Kernel, code: str) -> re.Match[str]:
    entries = {match[2]: match for match in _ENTRY.finditer(code) if "__global__" in match[1]}
    if kernel.entry in entries:
        return entries[kernel.entry]
    if kernel.entry or not entries:
        wanted = f"entry {kernel.entry}" if kernel.entry else "an entry"
        raise Misfit(f'op_ut_run needs {wanted} defined `extern "C" __global__` in {kernel.path.name}')
    if len(entries) > 1:
        raise Misfit(f"{kernel.path.name} has several entries ({', '.join(entries)}) and the case names none")
    return next(iter(entries.values()))


def _check_parameters(launch: Launch, entry: re.Match[str], code: str) -> None:
    arguments = [*launch.inputs, *launch.outputs]
    count = len(flatten(arguments))
    parameters = [words for part in entry[3].split(",") if (words := re.findall(r"\w+", part))]
    if "ListTensorDesc" in code:
        raise Misfit("op_ut_run cannot pass a dynamic list of tensors")
    if len(parameters) != count and any(argument is None for argument in arguments):
        raise Misfit("op_ut_run cannot pass an absent optional tensor")
    # A workspace or tiling parameter that the kernel never reads does no harm.
    body = code[entry.end() :]
    unfilled = [words[-1] for words in parameters[count:] if re.search(rf"\b{words[-1]}\b", body)]
    if unfilled:
        raise Misfit(f"op_ut_run passes only inputs and outputs, and {entry[2]} also uses {unfilled[0]}")
    if len(parameters) < count:
        raise Misfit(f"{entry[2]} takes {len(parameters)} arguments and the case has {count} tensors")
