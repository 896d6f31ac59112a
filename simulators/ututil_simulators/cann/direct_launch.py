"""Writes the program that makes one launch with `<<<>>>`, for the vendor's compiler to build."""

from pathlib import Path

import numpy as np

from ututil_dumps.base.dtypes import to_stored
from ututil_simulators.ascendc.binding import Bound, ByValue, bind
from ututil_simulators.ascendc.build import declared_tiling, read_kernel, typed_entry
from ututil_simulators.ascendc.program import CppProgram
from ututil_simulators.cann.fit import Misfit
from ututil_simulators.launch import Launch, Tensor, flatten
from ututil_simulators.toolchain.compiler import include_line

_HERE = Path(__file__).parent
SOURCE_NAME = "launch.asc"


def check_direct_fit(launch: Launch) -> None:
    """Raises Misfit."""
    if launch.kernel.path.suffix.lower() == ".py":
        raise Misfit(f"CANN's compiler takes only C++ kernels, not {launch.kernel.path.name}")
    if launch.debugger:
        raise Misfit("only the emulator runs under a debugger")
    if launch.threads:
        raise Misfit("CANN's simulator does not run SIMT kernels")
    if not launch.block_dim:
        raise Misfit("the launch has no blocks")


def output_file(folder: Path, index: int) -> Path:
    return folder / f"output{index}.bin"


def write_program(folder: Path, launch: Launch) -> None:
    """Leave the source in `folder`, with a file for each argument. The program takes that folder."""
    kernel = launch.kernel
    scan = read_kernel(kernel, launch.chip, launch.tiling_key, "vector")
    entry = typed_entry(kernel, scan, launch.tiling)
    bound = bind(launch, entry)
    if any(isinstance(each, list) for each in bound):
        raise Misfit("a dynamic list of tensors cannot be passed to CANN's simulator")

    fields = None if isinstance(launch.tiling, bytes) else launch.tiling
    tiling, values = launch.tiling if isinstance(launch.tiling, bytes) else b"", {}
    if fields is not None or any(isinstance(each, ByValue) for each in bound):
        # Only a compiler knows where a struct's fields lie.
        program = CppProgram(launch, {})
        program.close()
        tiling, values = program.tiling, program.packed_values

    before: list[str] = []

    def on_device(content: bytes, size: int = 0) -> str:
        name = f"memory{len(before)}"
        (folder / f"{name}.bin").write_bytes(content)
        before.append(f'uint8_t* {name} = ututil_host::to_device("{name}.bin", {max(size, len(content))});')
        return name

    memories: dict[str, str] = {}
    for tensor in flatten([*launch.inputs, *launch.outputs]):
        memories[tensor.name] = (
            memories[tensor.in_place_of]
            if tensor.in_place_of
            else on_device(_content(tensor), tensor.size or 0)
        )

    def argument(index: int, each: Bound) -> str:
        if isinstance(each, ByValue):
            (folder / f"value{index}.bin").write_bytes(values[index])
            return f'ututil_host::Value{{"value{index}.bin"}}'
        if isinstance(each, Tensor):
            memory = memories[each.name]
        elif each == "workspace":
            memory = on_device(b"", launch.chip.system_workspace + (launch.workspace or 0))
        else:
            memory = on_device(tiling) if each == "tiling" else "nullptr"
        return f"ututil_host::Address{{{memory}}}"

    arguments = ", ".join(argument(index, each) for index, each in enumerate(bound))
    name = f"{entry.name}<{kernel.entry_arguments}>" if kernel.entry_arguments else entry.name
    after = [
        f'ututil_host::save({memories[tensor.name]}, {tensor.nbytes}, "{output_file(folder, index).name}");'
        for index, tensor in enumerate(flatten(launch.outputs))
    ]
    body = [
        "aclrtStream stream = ututil_host::start(argv[1]);",
        *before,
        f"{name}<<<{launch.block_dim}, nullptr, stream>>>({arguments});",
        "ututil_host::wait(stream);",
        *after,
        "return ututil_host::finish(stream);",
    ]
    text = [
        *(f"#define {macro} {value}\n" for macro, value in kernel.defines.items()),
        '#include "kernel_operator.h"\n',
        include_line(_HERE / "direct_launch.h"),
        f"#undef TILING_KEY_VAR\n#define TILING_KEY_VAR {launch.tiling_key}UL\n",
        include_line(_HERE / "operator_build.h") if _reads_tiling(launch) else "",
        f"{kernel.prelude}\n{declared_tiling(kernel, scan, fields)[1]}\n",
        "#define main ututil_unused_main\n",
        include_line(kernel.path.absolute()),
        "#undef main\n",
        "int main(int, char** argv) {\n",
        *(f"    {line}\n" for line in body),
        "}\n",
    ]
    (folder / SOURCE_NAME).write_text("".join(text), encoding="utf-8", errors="surrogateescape")


def _reads_tiling(launch: Launch) -> bool:
    return launch.tiling is not None or bool(launch.tiling_key)


def _content(tensor: Tensor) -> bytes:
    data = np.zeros(tensor.shape, tensor.dtype) if tensor.data is None else tensor.data
    return to_stored(np.asarray(data, tensor.dtype)).tobytes()
