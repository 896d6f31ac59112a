"""Keeps a launch that no case describes as an ordinary run, which `diff`, `profile` and `report` read."""

import numpy as np

from ututil.running.callee import Prepared, Ran
from ututil.running.overtime import timeout_message
from ututil.running.tree import RunFolder
from ututil_dumps.base.manifest import TensorRecord
from ututil_simulators.device.replay import describe_launch
from ututil_simulators.launch import flatten


def keep_launch(folder: RunFolder, prepared: Prepared, ran: Ran) -> dict[str, TensorRecord]:
    """The launch has left its dumps in the folder. Returns its outputs, which have no golden yet."""
    manifest, launch, result = folder.manifest, prepared.launch, ran.result
    manifest.simulator, manifest.block_dim = "emulator", result.block_dim
    manifest.tiling = prepared.tiling
    manifest.tiling_key = None if launch.tiling is None else launch.tiling_key
    manifest.findings += [*prepared.findings, *result.findings]
    manifest.printed, manifest.sources = result.printed, result.sources
    manifest.error, manifest.traced_until = timeout_message(result.findings), result.traced_until
    manifest.replay = describe_launch(launch) if result.sources else None
    for number, tensor in enumerate(flatten(launch.inputs)):
        file = folder.save(f"input{number}", np.asarray(tensor.data))
        address = result.addresses.get(tensor.name)
        manifest.tensors.append(TensorRecord(name=tensor.name, role="input", file=file, address=address))
    outputs: dict[str, TensorRecord] = {}
    for tensor in flatten(launch.outputs):
        if tensor.name in result.outputs:
            outputs[tensor.name] = TensorRecord(
                name=tensor.name,
                role="output",
                file=folder.save(f"output{len(outputs)}", result.outputs[tensor.name]),
                address=result.addresses.get(tensor.name),
                prefilled=tensor.prefilled,
            )
    manifest.tensors += outputs.values()
    return outputs
