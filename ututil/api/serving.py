"""What a worker does for the Python API. Arguments and results are plain records."""

import contextlib
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec
import numpy as np

from ututil.api.messages import Described, Golden, OperatorCall, Reply, Request, Source
from ututil.profile.figures import profile_run
from ututil.profile.records import RunProfile
from ututil.results import CaseResult
from ututil.running.callee import Callee, Prepared
from ututil.running.job import Job, Listed
from ututil.running.keeping import keep_launch
from ututil.running.removal import remove_dumps
from ututil.running.reported_shapes import reported_shapes
from ututil.running.tree import RunFolder
from ututil.verdict.origins import find_origins
from ututil.verdict.waivers import with_waiver
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Finding
from ututil_dumps.base.manifest import InProgram, digest
from ututil_dumps.store.folders import ingest
from ututil_dumps.store.stored import StoredRun
from ututil_simulators.chips import find_chip
from ututil_simulators.host import Refusal
from ututil_simulators.host.project import preferred_chip
from ututil_simulators.launch import flatten

_MOST_LOADED = 32
_loaded: dict[str, Callee] = {}  # the least recently used comes first


def _callee(source: Source) -> Callee:
    key = repr(source)
    callee = _loaded.pop(key, None)
    if callee is None or callee.is_outdated:
        callee = Callee(source.path, source.settings, source.waivers)
    _loaded[key] = callee
    if len(_loaded) > _MOST_LOADED:
        del _loaded[next(iter(_loaded))]
    return callee


def describe(source: Source, is_chip_given: bool) -> Described:
    settings = source.settings
    if not is_chip_given:
        chip = preferred_chip(source.path, find_chip(settings.soc[0]))
        settings = msgspec.structs.replace(settings, soc=(chip.name,))
    callee = _callee(source := source._replace(settings=settings))
    if operator := callee.operator:
        names = [tuple(each.name for each in part) for part in (operator.inputs, operator.outputs)]
        return Described(source, operator.name, (*names, tuple(each.name for each in operator.attrs)))
    callee.parameters()
    return Described(source, callee.kernel.entry_name or source.path.stem, None)


def _prepare(request: Request) -> tuple[Callee, Prepared]:
    callee, asked = _callee(request.source), request.call
    if isinstance(asked, OperatorCall):
        return callee, callee.as_operator(asked.inputs, asked.attrs, asked.outputs)
    return callee, callee.as_kernel(asked.values, asked.named, **asked.options)


def call(request: Request) -> Reply | Refusal:
    try:
        callee, prepared = _prepare(request)
    except Refusal as refusal:
        return refusal
    launch, ran = prepared.launch, callee.run(prepared.launch)
    result, numbers = ran.result, {id(array): number for number, array in enumerate(request.arrays)}
    findings = [*prepared.findings, *result.findings]
    reply = Reply(launch.block_dim, prepared.tiling, launch.tiling_key, result.printed)
    if result.completed:
        declared = (
            callee.operator.outputs if callee.operator and isinstance(request.call, OperatorCall) else ()
        )
        pairs = list(zip(declared, launch.outputs, strict=False))
        reply.returned = [
            [each.name for each in output] if isinstance(output, list) else getattr(output, "name", None)
            for _, output in pairs
        ]
        computed = flatten(output for parameter, output in pairs if parameter.computed_shape)
        shapes = dict(zip(computed, reported_shapes(result.outputs), strict=False))
        returned, unfilled = flatten(output for _, output in pairs), []
        for tensor in flatten(launch.outputs):
            name, written = tensor.name, ran.written[tensor.name]
            if tensor not in returned and (tensor.is_argument or not written.any()):
                continue
            reply.digests[name] = digest(result.outputs[name].tobytes())
            reply.outputs[name] = values = result.outputs[name]
            if tensor in shapes:
                reply.outputs[name] = _as_reported(name, values, shapes[tensor])
            elif not tensor.prefilled and not written.all():
                unfilled.append(name)
            given = prepared.given.get(name, prepared.given.get(tensor.in_place_of or ""))
            if given is not None:
                reply.places[name] = numbers[id(given)]
        if unfilled and not any(with_waiver(request.source.waivers, each).fails_case for each in findings):
            findings += _gaps(request, reply, unfilled)
    reply.findings = [with_waiver(request.source.waivers, finding) for finding in findings]
    return reply


def _as_reported(name: str, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    count = int(np.prod(shape, dtype=object))
    if count > values.size:
        raise InputError(f"the kernel reports shape {list(shape)} for {name}, which holds {values.size}")
    return values.reshape(-1)[:count].reshape(shape)


def _gaps(request: Request, reply: Reply, names: list[str]) -> list[Finding]:
    """Only the dumps tell which store stopped short."""
    goldens = {name: Golden(reply.outputs[name], {"name": "mixed"}) for name in names}
    found = judge(request, reply.digests, goldens, None).findings
    return [finding for finding in found if finding.kind == "unwritten-output"]


@contextlib.contextmanager
def _replayed(
    request: Request, digests: Mapping[str, str], goldens: Mapping[str, Golden], kept: Path | None
) -> Iterator[CaseResult]:
    """Calls write no dumps. The same call gives the same bytes, so it is run again when they are needed."""
    source = request.source
    with tempfile.TemporaryDirectory() as scratch:
        root = kept or Path(scratch)
        places = {"model_dir": root / "model", "data_dir": root / "data", "keep_runs": 0}
        case = Listed(file=source.path, name=request.name, short_name=request.name, op_type=request.name)
        job = Job(case=case, name=request.name, soc=source.settings.soc[0], mode="pv")
        folder = RunFolder(job, msgspec.structs.replace(source.settings, **places))
        callee, prepared = _prepare(request)
        with folder.locked():
            remove_dumps(folder.dump_dir)
            ran = callee.run(prepared.launch, folder.dump_dir)
            outputs = ran.result.outputs
            if any(
                name not in outputs or digest(outputs[name].tobytes()) != digests[name] for name in digests
            ):
                raise InputError(f"{source.path} has changed since this run, which cannot be repeated")
            manifest = folder.manifest
            manifest.waivers, manifest.program = list(source.waivers), InProgram(launch=1)
            for name, record in keep_launch(folder, prepared, ran).items():
                if golden := goldens.get(name):
                    record.expected, record.rule = folder.save(f"expect_{name}", golden.values), golden.rule
                    # What a launch left as it was is no fault, unless it is wrong.
                    record.prefilled &= not _is_wrong_where_unwritten(
                        outputs[name], golden, ran.written[name]
                    )
            manifest.origins = find_origins(folder.dump_dir, manifest)
            result = folder.finish()
        yield result


def _is_wrong_where_unwritten(actual: np.ndarray, golden: Golden, written: np.ndarray) -> bool:
    if actual.shape != golden.values.shape or written.all():
        return False
    return bool((actual.ravel() != golden.values.ravel().astype(actual.dtype))[~written].all())


def judge(
    request: Request, digests: Mapping[str, str], goldens: Mapping[str, Golden], kept: Path | None
) -> CaseResult:
    with _replayed(request, digests, goldens, kept) as result:
        return result


def profile(request: Request, digests: Mapping[str, str], top: int) -> RunProfile:
    with _replayed(request, digests, {}, None) as result, tempfile.TemporaryDirectory() as store:
        stored = ingest(Path(result.dump_dir or ""), Path(store), keep=1)
        with StoredRun(stored.path) as run:
            return profile_run(run, "", [], top)
