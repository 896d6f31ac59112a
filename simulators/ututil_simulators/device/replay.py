"""What a manifest keeps of a launch, and the same launch built again from it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ututil_dumps.base.dtypes import parse_dtype
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.manifest import Manifest, TensorFile, digest
from ututil_simulators.ascendc import kernel_sources
from ututil_simulators.chips import Chip, find_chip
from ututil_simulators.launch import Argument, Kernel, Launch, Pointer, Tensor, flatten

_RUN_AGAIN = "run the case again"


class _Tensor(msgspec.Struct, omit_defaults=True):
    name: str
    dtype: str
    shape: tuple[int, ...]
    size: int | None = None
    in_place_of: str | None = None
    is_argument: bool = True
    fill: bytes | None = None  # the one element with which the host fills an output


class _Replay(msgspec.Struct):
    kernel: dict[str, Any]
    sources: dict[str, str]  # each file's digest
    chip: str
    block_dim: int
    inputs: list[_Tensor | list[_Tensor] | None]
    outputs: list[_Tensor | list[_Tensor] | None]
    values: bytes  # kernel_args and the tiling, as MessagePack: JSON has neither NaN nor bytes
    workspace: int | None
    tiling_key: int
    auto_sync: bool
    saturate_half: bool
    arguments: list[bytes | Pointer] | None = None
    threads: tuple[int, int, int] | None = None
    grid: tuple[int, int, int] | None = None
    dynamic_ub: int | None = None
    only_blocks: tuple[int, ...] | None = None


def source_digests(kernel: Kernel, chip: Chip) -> dict[str, str]:
    return {str(path): digest(path.read_bytes()) for path in sorted(kernel_sources(kernel, chip))}


def describe_launch(launch: Launch, sources: dict[str, str] | None = None) -> dict[str, Any]:
    """For `Manifest.replay`. The inputs' values are not in it, since the manifest names their files."""
    kernel = launch.kernel
    kernel = replace(
        kernel,
        path=kernel.path.absolute(),
        include_dirs=tuple(folder.absolute() for folder in kernel.include_dirs),
        libraries=tuple(folder.absolute() for folder in kernel.libraries),
        defines={name: str(value) for name, value in kernel.defines.items()},
    )
    return msgspec.to_builtins(
        _Replay(
            msgspec.to_builtins(kernel, enc_hook=os.fspath),
            sources or source_digests(kernel, launch.chip),
            launch.chip.name,
            launch.block_dim,
            [_describe(argument, is_output=False) for argument in launch.inputs],
            [_describe(argument, is_output=True) for argument in launch.outputs],
            msgspec.msgpack.encode([launch.kernel_args, launch.tiling], enc_hook=_plain),
            launch.workspace,
            launch.tiling_key,
            launch.auto_sync,
            launch.saturate_half,
            None if launch.arguments is None else list(launch.arguments),
            launch.threads,
            launch.grid,
            launch.dynamic_ub,
            launch.only_blocks,
        )
    )


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)


def _describe(argument: Argument, *, is_output: bool) -> Any:
    if not isinstance(argument, Tensor):
        return argument and [_describe(tensor, is_output=is_output) for tensor in argument]
    fill = argument.data.flat[:1].tobytes() if is_output and argument.data is not None else None
    shape = tuple(map(int, argument.shape))
    return _Tensor(
        argument.name,
        argument.dtype.name,
        shape,
        argument.size,
        argument.in_place_of,
        argument.is_argument,
        fill,
    )


def rebuild_launch(dump_dir: Path, manifest: Manifest) -> Launch:
    """Raises InputError if the kernel or an input is no longer what the run had."""
    if manifest.replay is None:
        raise InputError(f"{manifest.name} was not run on the emulator, so it cannot be replayed")
    try:
        replay = msgspec.convert(manifest.replay, _Replay)
        kernel = msgspec.convert(replay.kernel, Kernel, dec_hook=lambda _, path: Path(path))
        kernel_args, tiling = msgspec.msgpack.decode(replay.values)
    except (msgspec.DecodeError, TypeError, ValueError) as error:
        raise InputError(f"{dump_dir}: the manifest's `replay` is not readable: {error}") from None
    for name, known in replay.sources.items():
        if not Path(name).is_file():
            raise InputError(f"{name}, which the run compiled, is no longer there; {_RUN_AGAIN}")
        if digest(Path(name).read_bytes()) != known:
            raise InputError(f"{name} has changed since the run; {_RUN_AGAIN}")

    files = {record.name: record.file for record in manifest.tensors if record.role == "input"}
    names = [tensor.name for tensor in flatten(_rebuild(replay.inputs, {}))]
    if len(names) != len(files):
        raise InputError(
            f"{dump_dir}: the manifest lists {len(files)} inputs, but the kernel had {len(names)}"
        )
    # Host code either orders the tensors by its OpDef's names, or keeps their order and renames them.
    named = files if files.keys() == set(names) else dict(zip(names, files.values(), strict=True))
    return Launch(
        kernel,
        find_chip(replay.chip),
        replay.block_dim,
        _rebuild(replay.inputs, {name: _read(dump_dir, file) for name, file in named.items()}),
        _rebuild(replay.outputs, {}),
        kernel_args=kernel_args,
        arguments=replay.arguments,
        threads=replay.threads,
        grid=replay.grid,
        dynamic_ub=replay.dynamic_ub,
        workspace=replay.workspace,
        tiling=tiling,
        tiling_key=replay.tiling_key,
        auto_sync=replay.auto_sync,
        saturate_half=replay.saturate_half,
        only_blocks=replay.only_blocks,
        waivers=manifest.waivers,
    )


def _read(dump_dir: Path, file: TensorFile) -> bytes:
    path = dump_dir / file.path
    if not path.is_file():
        raise InputError(f"{path} is missing; the dumps and the data folder have to move together")
    content = path.read_bytes()
    if digest(content) != file.digest:
        raise InputError(f"stale data: {path} has changed since this run wrote it; {_RUN_AGAIN}")
    return content


def _rebuild(arguments: Sequence[Any], contents: dict[str, bytes]) -> list[Any]:
    def rebuilt(kept: _Tensor) -> Tensor:
        dtype, data = parse_dtype(kept.dtype), None
        if kept.name in contents:
            data = np.frombuffer(contents[kept.name], dtype).reshape(kept.shape)
        elif kept.fill:
            data = np.broadcast_to(np.frombuffer(kept.fill, dtype)[0], kept.shape)
        return Tensor(
            kept.name,
            dtype,
            kept.shape,
            data,
            size=kept.size,
            in_place_of=kept.in_place_of,
            is_argument=kept.is_argument,
        )

    return [
        rebuilt(each) if isinstance(each, _Tensor) else each and _rebuild(each, contents)
        for each in arguments
    ]
