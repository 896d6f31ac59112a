"""Runs that op_ut_run or msprof made alone, which have no manifest."""

import glob
import math
from functools import lru_cache
from itertools import count, takewhile
from pathlib import Path, PurePosixPath

from ututil.limits import MAX_BLOCK_DIM
from ututil.verdict.compare.files import file_size, read_golden, read_output, read_pair, read_tensor
from ututil.verdict.compare.rules import Rule, default_rule, precision_standard
from ututil.verdict.compare.tensors import compare
from ututil.verdict.locate import replay_bus
from ututil.verdict.records import Given, Output, Run
from ututil_dumps.base.dtypes import parse_dtype
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.manifest import Manifest
from ututil_dumps.formats.emulated import ISSUE_LOG, RETIRE_LOG
from ututil_dumps.formats.footers import last_footer
from ututil_dumps.formats.tree import MODES, DumpFile, is_in_layout, list_dumps, report_places, run_name
from ututil_dumps.formats.ut_report import ReportedCase, read_report
from ututil_dumps.formats.writes import Writes

NO_TENSORS = "no manifest, op_ut_run report or data/ folder names this run's tensors"
# A simulator may flush its last lines just after the tensors are saved. That is believed only of a run
# whose report is newer still.
_SLACK_NS = 2 * 10**9


@lru_cache(maxsize=4)
def _read_once(report: Path, _version: tuple[int, int]) -> list[ReportedCase]:
    return read_report(report)


def _cases_in(report: Path) -> list[ReportedCase]:
    status = report.stat()
    return _read_once(report, (status.st_mtime_ns, status.st_size))


def _reported(dump_dir: Path) -> tuple[ReportedCase, Path] | None:
    name = dump_dir.resolve().name
    for place in report_places(dump_dir):
        if place.is_file():
            # Dump folders do not name the chip, so the last chip's dumps are the ones that remain.
            for case in reversed(_cases_in(place)):
                if case.name == name:
                    return case, place
    return None


def mode_folders(root: Path) -> list[Path]:
    """Such as `model/pv`, whether `root` is that folder, `model/` or the one above."""
    return [path for path in (root, *root.glob("*/"), *root.glob("*/*/")) if path.name in MODES]


def runs_without_dumps(root: Path, found: list[Path]) -> list[Path]:
    """Folders for the cases that op_ut_run's report lists, but that left no dump: they must not go unseen."""
    missing: list[Path] = []
    for mode in mode_folders(root):
        report = next((place for place in report_places(mode / "op" / "case") if place.is_file()), None)
        if report is None or any(mode.glob("*/*/manifest.json")):
            continue
        for case in _cases_in(report):
            folder = mode / case.op_type / case.name
            elsewhere = any((mode.parent / other / case.op_type / case.name).is_dir() for other in MODES)
            if folder not in found + missing and (folder.is_dir() or not elsewhere):
                missing.append(folder)
    return missing


def _data_folders(dump_dir: Path, given: Given) -> list[Path]:
    return [given.data] if given.data else [folder / "data" for folder in dump_dir.resolve().parents[:5]]


def _rerooted(dump_dir: Path, recorded: str | None, given: Given) -> Path:
    """A file that the report names by its path on the machine that ran the case. The tree may have moved."""
    parts = PurePosixPath(recorded or "").parts
    for data in _data_folders(dump_dir, given):
        beside = data.parent.joinpath(*parts[-4:])  # under the name that --data_path gave the folder
        for place in (data.joinpath(*parts[-3:]), data.joinpath(*parts[-1:]), beside):
            if place.is_file():
                return place
    return Path(*parts)


def _in_data_folder(dump_dir: Path, given: Given) -> list[tuple[Path, Path]]:
    """Outputs and goldens by op_ut_run's names alone, for a case that its latest report does not list."""
    name, op_type = dump_dir.resolve().name, dump_dir.resolve().parent.name
    first = f"{glob.escape(name)}_output0.bin"
    for data in _data_folders(dump_dir, given):
        found = [*(data / op_type).glob(f"*/{first}"), *data.glob(first)]
        if newest := max(found, key=lambda path: path.stat().st_mtime_ns, default=None):
            outputs = takewhile(Path.is_file, (newest.with_name(f"{name}_output{n}.bin") for n in count()))
            return [(path, path.with_name(f"{name}_expect_output{n}.bin")) for n, path in enumerate(outputs)]
    return []


def _newest(files: list[DumpFile]) -> int:
    return max((file.modified_ns for file in files), default=0)


def _check_fresh(path: Path, dump_dir: Path, dumped_ns: int, slack_ns: int) -> None:
    file_size(path)  # which refuses a missing file by name
    saved_ns = path.stat().st_mtime_ns
    if saved_ns < dumped_ns - slack_ns:
        raise InputError(f"stale data: {path} is older than the dumps, so an earlier run left it")
    # op_ut_run gives the tensors of all modes the same names.
    op_folder = dump_dir.resolve().parent
    for mode in MODES if op_folder.parent.name in MODES and dumped_ns else ():
        twin = op_folder.parent.parent / mode / op_folder.name / dump_dir.resolve().name
        if twin.is_dir() and dumped_ns + _SLACK_NS < _newest(list_dumps(twin)) <= saved_ns:
            raise InputError(f"stale data: the later {mode} run of this case has overwritten {path}")


def check_count(option: str, files: tuple[Path, ...], outputs: int) -> None:
    if files and len(files) != outputs:
        raise InputError(f"the run has {outputs} outputs, but {option} was given {len(files)} times")


def _from_bus(writes: Writes, given: Given, rule: Rule) -> Output:
    advice = "give `ututil diff` the output (--actual), its golden (--expected) and, for raw files, --dtype"
    if len(given.expected) != 1 or writes.values is None:
        raise InputError(f"{NO_TENSORS}; {advice}")
    expected = read_tensor(given.expected[0], given.expected_dtype or given.dtype)
    dtype = given.dtype or expected.dtype
    replayed = replay_bus(writes, math.prod(expected.shape) * dtype.itemsize)
    if replayed is None:
        raise InputError(f"the stores in the bus log do not fit one output of this size; {advice}")
    actual = replayed[0].view(dtype).reshape(expected.shape)
    return Output("output0", actual, expected, rule, replayed[1])


def _from_files(given: Given, rule: Rule) -> list[Output]:
    if len(given.actual) != len(given.expected):
        raise InputError("give --expected once for each --actual")
    return [
        Output(actual.stem, *read_pair(actual, expected, given.dtype, given.expected_dtype), rule)
        for actual, expected in zip(given.actual, given.expected, strict=True)
    ]


def _declared_rule(case: ReportedCase | None, given: Given) -> Rule | None:
    if case and case.precision and not given.rule:
        return precision_standard(case.precision.rtol, case.precision.atol, case.precision.max_atol)
    return given.rule


def _outputs(
    run: Run, dumped_ns: int, reported: tuple[ReportedCase, Path] | None, given: Given
) -> list[Output]:
    dump_dir, case = run.dump_dir, reported[0] if reported else None
    rule = _declared_rule(case, given)
    declared = case.outputs if case else []
    paths = [
        (_rerooted(dump_dir, tensor.data_path, given), _rerooted(dump_dir, tensor.expect_data_path, given))
        for tensor in declared
    ] or _in_data_folder(dump_dir, given)
    if not paths and given.actual:
        return _from_files(given, rule or Rule("mixed"))
    if not paths:
        run.notes.append("the output's values were read from the bus write log")
        return [_from_bus(run.writes, given, rule or Rule("mixed"))]
    check_count("--actual", given.actual, len(paths))
    check_count("--expected", given.expected, len(paths))
    is_finished = reported and reported[1].stat().st_mtime_ns >= dumped_ns
    outputs = []
    for number, (found_actual, found_expected) in enumerate(paths):
        for path in [found_actual] * (not given.actual) + [found_expected] * (not given.expected):
            _check_fresh(path, dump_dir, dumped_ns, _SLACK_NS if is_finished else 0)
        path = given.actual[number] if given.actual else found_actual
        golden = given.expected[number] if given.expected else found_expected
        if declared:
            actual = read_tensor(path, parse_dtype(declared[number].dtype), declared[number].shape)
        else:
            actual = read_output(path, golden, given.dtype)
        expected = read_golden(golden, actual, given.expected_dtype, known_to_fit=bool(case and case.passed))
        own_rule = rule or default_rule("ut", actual.dtype)
        outputs.append(Output(f"output{number}", actual, expected, own_rule, shared_file=path.resolve()))
    return outputs


def _fault_on_another_chip(dump_dir: Path, last: ReportedCase, report: Path, given: Given) -> str | None:
    """Only the last chip's dumps remain, but each chip has its own tensors and its own line in the report."""
    for case in _cases_in(report):
        if case.name != last.name or case.soc == last.soc:
            continue
        faults = [case.breakdown or case.shape_fault]
        for number, tensor in enumerate(case.outputs):
            path, golden = (
                _rerooted(dump_dir, p, given) for p in (tensor.data_path, tensor.expect_data_path)
            )
            actual = read_tensor(path, parse_dtype(tensor.dtype), tensor.shape)
            expected = read_golden(golden, actual, given.expected_dtype, known_to_fit=case.passed)
            rule = _declared_rule(case, given) or default_rule("ut", actual.dtype)
            faults += [f"output{number}: {reason}" for reason in compare(actual, expected, rule).reasons]
        if fault := next(filter(None, faults), None):
            return f"on {case.soc}, whose dumps the run on {last.soc} has replaced: {fault}"
    return None


def _block_dim(dump_dir: Path, logs: list[DumpFile], writes: Writes) -> int:
    """As a footer states it, or else as the cores and their stores suggest."""
    for log in logs:
        if (footer := last_footer(dump_dir / log.name, log.size)) and footer.block_dim:
            return min(footer.block_dim, MAX_BLOCK_DIM)
    # A cube core and its two vector cores may serve one block; a core may also serve several in turn.
    active = {log.meaning.core for log in logs}
    cubes = {core for core in active if core and core.unit.startswith("cube")}
    return max(len(cubes or active), int(writes.block.max(initial=0)) + 1)


def open_foreign(dump_dir: Path, writes: Writes, given: Given) -> Run:
    """Find the tensors through op_ut_run's report or its `data/` folder, or as the user gave them."""
    files = list_dumps(dump_dir) if dump_dir.is_dir() else []
    reported = _reported(dump_dir)
    place = dump_dir.resolve()
    in_layout = is_in_layout(place)
    logs = [f for f in files if f.size and f.meaning.core and f.meaning.kind in (ISSUE_LOG, RETIRE_LOG)]
    manifest = Manifest(
        name=run_name(place),
        op_type=place.parent.name if in_layout else "",
        mode=place.parents[1].name if in_layout else "",
        soc=reported[0].soc if reported else "",
        simulator="cann",
        block_dim=given.block_dim or _block_dim(dump_dir, logs, writes),
        seed=0,
    )
    run = Run(dump_dir, manifest, [], writes, managed=False, active_cores=len({f.meaning.core for f in logs}))
    if reported and reported[0].breakdown and not given.actual:
        manifest.error = reported[0].breakdown
        return run
    if not files and not reported and not given.actual:
        manifest.error = "the run left no dumps: it was stopped early, or has only just begun"
        return run
    try:
        run.outputs = _outputs(run, _newest(files), reported, given)
        if reported and not given.actual and not given.expected:
            manifest.error = reported[0].shape_fault or _fault_on_another_chip(dump_dir, *reported, given)
    except InputError as error:
        manifest.error, run.notes = str(error), []
    return run
