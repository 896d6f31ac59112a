"""Running one case, in this process: inputs, tiling, simulator, golden, files, verdict."""

import time
from dataclasses import replace

import msgspec
import numpy as np

from ututil.cases.case import Call, Case, Expect, NotForKernel, map_slots, specs
from ututil.cases.data import as_tensor, check_size, make_inputs
from ututil.cases.golden import expected_outputs
from ututil.cases.noise import rule_of
from ututil.cases.ranges import widen_ranges
from ututil.cases.usercode import seed_globals, user_code
from ututil.results import CaseResult
from ututil.running.inference import inference_findings, inference_notes, with_outputs
from ututil.running.job import Job
from ututil.running.large_launch import emulate_on
from ututil.running.launching import Target, find_target, make_launch
from ututil.running.overtime import timeout_message
from ututil.running.removal import remove_dumps
from ututil.running.reported_shapes import reported_shape_findings
from ututil.running.review import review_goldens
from ututil.running.tree import RunFolder
from ututil.settings import Settings
from ututil.verdict.origins import find_origins
from ututil.workers import progress
from ututil_dumps.base.errors import InputError, describe_error
from ututil_dumps.base.manifest import Manifest, TensorRecord
from ututil_simulators.cann import choose_simulator, run_on_cann
from ututil_simulators.chips import Chip, find_chip
from ututil_simulators.host import Refusal
from ututil_simulators.launch import Argument, Launch, LaunchResult, flatten


def run_case(case: Case, job: Job, settings: Settings) -> CaseResult:
    """Whatever goes wrong with the case ends up in its manifest, and so in its result."""
    started = time.perf_counter()
    notes: list[str] = []
    if case.custom_test:
        result = _run_custom_test(case, job, settings)
    else:
        folder = RunFolder(job, settings)
        with folder.locked():
            remove_dumps(folder.dump_dir)
            try:
                if not case.outputs and not case.error:  # inference may be what refuses it
                    _note_expectation(folder.manifest, case.expect)
                case = prepared(case, settings, find_chip(job.soc), folder.manifest.seed)
                if case.gradient:
                    from ututil.running.gradient import backward_case

                    progress.note(stage="the finite differences")
                    case = backward_case(case, folder.manifest.seed, settings, find_chip(job.soc))
                notes = _run(case, folder, settings)
            except NotForKernel as reason:
                folder.discard()
                return job.result("skipped", str(reason))
            except Refusal as refusal:
                if case.skip_if_refused:
                    folder.discard()
                    return job.result("skipped", f"{case.skip_if_refused}, and {refusal}")
                folder.manifest.refusal = str(refusal)
                folder.manifest.refusal_code = refusal.code
                folder.manifest.refused_by = refusal.by
            except (InputError, MemoryError) as error:
                folder.manifest.error = describe_error(error)
            progress.note(stage="judging")
            result = folder.finish()
    result.notes = [*result.notes, *case.notes, *notes]
    result.seconds = time.perf_counter() - started
    return result


def _run_custom_test(case: Case, job: Job, settings: Settings) -> CaseResult:
    assert case.custom_test
    progress.note(stage="the test function")
    seed_globals(job.seed(settings))
    try:
        with user_code(case.file.parent, "the test function failed"):
            case.custom_test(job.soc)
    except InputError as error:
        return job.result("failed", str(error))
    return job.result(
        "skipped", "the test function raised nothing, but it has no output for ututil to compare"
    )


def _note_expectation(manifest: Manifest, expect: Expect) -> None:
    manifest.expect_refusal = expect.outcome == "refusal"
    manifest.expect_failure = expect.outcome == "failure"
    manifest.expected_code = expect.code
    manifest.expected_message = expect.message


def prepared(case: Case, settings: Settings, chip: Chip, seed: int) -> Case:
    """With all its tensors. Raises Refusal."""
    if case.error:
        raise InputError(case.error)
    progress.note(stage="the host code")
    case = with_outputs(case, settings, chip, seed)
    if case.prepare is None:
        return case
    progress.note(stage="the golden" if case.prepare is widen_ranges else "the data script")
    return with_outputs(case.prepare(case, seed), settings, chip, seed)  # a script may give the inputs


def _run(case: Case, folder: RunFolder, settings: Settings) -> list[str]:
    """Returns notes for the result."""
    manifest, chip = folder.manifest, find_chip(folder.manifest.soc)
    seed_globals(manifest.seed)
    check_size(case)
    manifest.waivers = list(case.waivers)
    manifest.strict = settings.pick("strict", case.strict)
    names = [spec.name for spec in specs(case.outputs)]
    if unknown := next((name for name in case.ignore_outputs if name not in names), None):
        raise InputError(f"ignore_outputs: there is no output {unknown!r}, only {', '.join(names)}")

    progress.note(stage="the host code")
    target = find_target(case, settings, chip)
    if target.operator or not case.expect.needs_host:
        _note_expectation(manifest, case.expect)
    progress.note(stage="making the inputs")
    inputs = make_inputs(case, manifest.seed)
    for index, tensor in enumerate(flatten(inputs)):
        saved = folder.save(f"input{index}", np.asarray(tensor.data))
        manifest.tensors.append(TensorRecord(name=tensor.name, role="input", file=saved))

    if case.api or case.layout:
        from ututil.running.aclnn_call import call_api

        launch, ran = call_api(case, target, inputs, folder, settings)
    else:
        launch, ran = _launch_kernel(case, target, inputs, folder, settings)

    # Host code either orders the tensors by its OpDef's names, or keeps their order and renames them.
    launched = flatten(launch.outputs)
    by_name = {tensor.name: tensor for tensor in launched}
    if all(spec.name in by_name for spec in specs(case.outputs)):
        launched = [by_name[spec.name] for spec in specs(case.outputs)]
    for record in manifest.tensors:
        record.address = ran.addresses.get(record.name)
    if len(ran.outputs) < len(launched):
        return []  # the kernel was stopped, and a finding says why
    records, results = [], {}
    for index, (spec, tensor) in enumerate(zip(specs(case.outputs), launched, strict=True)):
        results[spec.name] = np.require(ran.outputs[tensor.name], requirements=["C", "W"])
        saved = folder.save(f"output{index}", results[spec.name])
        address = ran.addresses.get(tensor.name)
        records.append(
            TensorRecord(
                name=tensor.name,
                role="output",
                file=saved,
                address=address,
                rule=rule_of(case, spec).to_record(),
                prefilled=tensor.prefilled,
                ignored=spec.name in case.ignore_outputs,
            )
        )
    manifest.tensors += records

    # The tensors are on disk by now, so the golden is free to change what it is given.
    progress.note(stage="the golden")
    outputs = map_slots(lambda spec: as_tensor(spec, results[spec.name]), case.outputs)
    with folder.outputs_hidden():
        goldens = expected_outputs(Call(case, inputs, outputs))
    for index, expected in enumerate(goldens):
        if expected is not None and not records[index].ignored:
            records[index].expected = folder.save(f"expect_output{index}", expected)
    if case.judge:
        manifest.own_verdict = case.judge(Call(case, inputs, outputs), goldens)
    notes = review_goldens(case, manifest, folder.dump_dir)
    progress.note(stage="tracing a NaN to its line")
    manifest.origins = find_origins(folder.dump_dir, manifest)
    if case.api and target.operator and not manifest.block_dim:
        notes.append(f"{case.api.signature.function} did not launch the kernel of {target.operator.name}")
    return [*notes, *inference_notes(target.operator)]


def _launch_kernel(
    case: Case, target: Target, inputs: list[Argument], folder: RunFolder, settings: Settings
) -> tuple[Launch, LaunchResult]:
    manifest, chip = folder.manifest, find_chip(folder.manifest.soc)
    progress.note(stage="the tiling function")
    launch, tiling = make_launch(case, target, inputs, settings, chip)
    manifest.tiling = msgspec.to_builtins(tiling, enc_hook=repr)
    manifest.tiling_key = None if launch.tiling is None else launch.tiling_key
    disagreeing = []
    if target.operator:
        progress.note(stage="InferShape")
        given = replace(launch, inputs=inputs, outputs=map_slots(as_tensor, case.outputs))
        disagreeing = inference_findings(target.operator, given)
    ran = _simulate(launch, folder, settings)
    manifest.findings = [*disagreeing, *manifest.findings, *reported_shape_findings(case, ran.outputs)]
    return launch, ran


def _chosen_blocks(asked: tuple[int, ...], block_dim: int) -> tuple[int, ...] | None:
    """None if that is all of them."""
    if missing := [block for block in asked if not -block_dim <= block < block_dim]:
        raise InputError(
            f"--only-blocks names block {missing[0]}, but this launch has blocks 0 to {block_dim - 1}"
        )
    blocks = sorted({block % block_dim for block in asked})
    return tuple(blocks) if len(blocks) < block_dim else None


def _simulate(launch: Launch, folder: RunFolder, settings: Settings) -> LaunchResult:
    manifest = folder.manifest
    if settings.only_blocks and launch.block_dim:
        manifest.only_blocks = _chosen_blocks(settings.only_blocks, launch.block_dim)
        launch = replace(launch, only_blocks=manifest.only_blocks)
    choice = choose_simulator(
        settings.simulator,
        launch,
        manifest.mode,
        settings.toolkit,
        settings.simulator_lib_path,
        settings.cann_python,
    )
    manifest.simulator, manifest.simulator_reason = choice.simulator, choice.reason
    progress.note(stage=progress.KERNEL, simulator=choice.simulator, block_dim=launch.block_dim)
    if choice.toolkit:
        ran = run_on_cann(choice.toolkit, launch, manifest.mode, folder.dump_dir)
    else:
        ran = emulate_on(folder.processes, launch, folder.dump_dir)
        manifest.error = timeout_message(ran.findings)
        manifest.traced_until, manifest.memory_use = ran.traced_until, ran.memory_use
    manifest.block_dim = ran.block_dim
    manifest.findings = ran.findings
    manifest.printed = ran.printed
    manifest.sources = ran.sources
    manifest.replay = ran.replay
    return ran
