"""The verdict on one run: its outputs, its findings and how it was meant to end."""

from pathlib import Path, PurePath

from ututil.results import CaseResult, OutputResult, Status
from ututil.verdict.origins import with_origin
from ututil.verdict.outputs import Places, judge_output, unwritten_finding
from ututil.verdict.partial import describe_share, judge_share, why_not_judged
from ututil.verdict.records import Given, Run
from ututil.verdict.runs import open_run, ownership_of
from ututil.verdict.waivers import unused_waivers, with_waiver
from ututil.words import count_of
from ututil_dumps.base.errors import InputError, describe_error
from ututil_dumps.base.findings import Finding
from ututil_dumps.base.manifest import Manifest
from ututil_dumps.formats.writes import Writes

Outcome = tuple[Status, str]


def judge(dump_dir: Path, writes: Writes | None = None, given: Given | None = None) -> CaseResult:
    """The verdict on the run in `dump_dir` as it stands. A tree that cannot be read is an `error` result.

    `writes` saves reading the stores again.
    """
    try:
        run = open_run(dump_dir, given, writes)
        if given and (given.actual or given.expected or given.rule):
            run.manifest.own_verdict = None
        return _judge_run(run, strict=bool(given and given.strict))
    except (InputError, OSError) as error:
        message = describe_error(error)
    return CaseResult(name=dump_dir.resolve().name, status="error", dump_dir=str(dump_dir), message=message)


def _judge_run(run: Run, *, strict: bool) -> CaseResult:
    manifest = run.manifest
    places = Places(run.writes, manifest.sources)
    findings = [with_waiver(manifest.waivers, finding) for finding in manifest.findings]
    outputs, left_out = [], []
    for output in run.outputs:
        if output.expected is None:
            continue
        owners = ownership_of(run, output)
        if manifest.only_blocks:
            if why := why_not_judged(owners):
                left_out.append(f"{output.name} is not compared: {why}")
            else:
                outputs.append(judge_share(output, output.expected, owners, places))
            continue
        if gap := unwritten_finding(output.name, owners, places):
            findings.append(gap := with_waiver(manifest.waivers, gap))
        waived = bool(gap and gap.waived)
        tensors = (output.name, output.actual, output.expected)
        outputs.append(judge_output(*tensors, output.rule, owners, places, unwritten_waived=waived))
        outputs[-1].patterns = with_origin(outputs[-1], manifest.origins)
    result = describe_run(run)
    result.notes += left_out
    if manifest.own_verdict is not None and outputs and not manifest.only_blocks:
        result.notes += _take_own_verdict(manifest.own_verdict, outputs)
        findings = [each for each in findings if manifest.own_verdict or each.kind != "unwritten-output"]
    if program := manifest.program:
        launched = [
            f"launch {program.launch}: {program.kernel}{_at(at.file, at.line)}" for at in program.callers[:1]
        ]
        result.notes += [*launched, *program.notes]
    if ignored := [output.name for output in run.outputs if output.expected is None and output.ignored]:
        result.notes.append(f"not compared, as the case asks: {', '.join(ignored)}")
    if outputs and manifest.simulator == "emulator" and not manifest.only_blocks:
        result.notes += unused_waivers(manifest.waivers, findings)
    result.status, result.message = _outcome(run, outputs, findings)
    warnings = [finding for finding in findings if finding.severity == "warning" and not finding.waived]
    if result.status in ("passed", "not compared") and warnings and (strict or manifest.strict):
        result.status, result.message = "failed", _describe_strictly(warnings)
    if manifest.only_blocks and result.status != "error":
        result.message = "; ".join(filter(None, [describe_share(manifest, outputs), result.message]))
    result.outputs, result.findings, result.printed = outputs, findings, manifest.printed
    return result


def _take_own_verdict(failures: list[str], outputs: list[OutputResult]) -> list[str]:
    """The operator's own comparison decides in place of the rules. Returns notes."""
    wrong = [output for output in outputs if not output.passed]
    if failures:
        blamed = (wrong or outputs)[0]
        blamed.passed, blamed.reasons = False, [*failures, *blamed.reasons]
        return []
    notes = [
        f"{each.name} passes by the operator's own comparison; by the rule alone, {each.reasons[0]}"
        for each in wrong
    ]
    for output in wrong:
        output.passed, output.reasons, output.patterns, output.vendor_note = True, [], [], None
    return notes


def describe_run(run: Run) -> CaseResult:
    """A result that says what was run, and has no verdict yet."""
    manifest = run.manifest
    return CaseResult(
        name=manifest.name,
        status="error",
        simulator=manifest.simulator,
        simulator_reason=manifest.simulator_reason,
        block_dim=manifest.block_dim,
        only_blocks=manifest.only_blocks,
        active_cores=run.active_cores,
        dump_dir=str(run.dump_dir),
        op_type=manifest.op_type,
        mode=manifest.mode,
        soc=manifest.soc,
        seed=manifest.seed if run.managed else None,
        case_file=manifest.case_file,
        tiling=manifest.tiling,
        tiling_key=manifest.tiling_key,
        refused_by=manifest.refused_by,
        notes=list(run.notes),
    )


def _at(file: str | None, line: int | None) -> str:
    return f" at {PurePath(file).name}:{line}" if file and line else ""


def _outcome(run: Run, outputs: list[OutputResult], findings: list[Finding]) -> Outcome:
    manifest = run.manifest
    if unsupported := next((finding for finding in findings if finding.kind == "unsupported"), None):
        return "error", f"unsupported{_at(unsupported.file, unsupported.line)}: {unsupported.message}"
    if manifest.error is not None:
        return "error", manifest.error
    if manifest.refusal is not None:
        return _refused(manifest, manifest.refusal)
    if manifest.expect_refusal:
        return "failed", "the operator should have refused this call, but accepted it"

    errors = [finding for finding in findings if finding.fails_case]
    wrong = [output for output in outputs if not output.passed]
    if manifest.expect_failure and outputs:
        # A wrong result is what such a case asks for. A fault in the kernel is still a fault.
        errors = [finding for finding in errors if finding.kind != "unwritten-output"]
        if not errors and wrong:
            return "passed", f"failed, as expected: {_describe(wrong, errors)}"
        if not errors:
            return "failed", "the case expects to fail, but every output met its rule"
    if errors or wrong:
        return "failed", _describe(wrong, errors)
    if program := manifest.program:
        is_ours = outputs and program.verdict == "not compared"
        return ("passed", "") if is_ours else (program.verdict, program.message)
    if not outputs:
        why = "the case gives no expected output" if run.outputs else "the run left no output"
        if manifest.only_blocks and any(output.expected is not None for output in run.outputs):
            why = "no output can be judged from these blocks alone"
        return "error", f"nothing was compared: {why}"
    if left_out := [output.name for output in run.outputs if output.expected is None and not output.ignored]:
        names = ", ".join(left_out)
        return "error", f"the golden gives nothing for {names}; if that is meant, list it in `ignore_outputs`"
    if manifest.simulator == "emulator" and not run.complete:
        return "error", "the record of stores has changed since the run, so unwritten output would go unseen"
    return "passed", ""


def _refused(manifest: Manifest, refusal: str) -> Outcome:
    if not manifest.expect_refusal and not manifest.expect_failure:
        return "failed", refusal
    if manifest.expected_code not in (None, manifest.refusal_code):
        code = "no code" if manifest.refusal_code is None else f"code {manifest.refusal_code}"
        return "failed", f"refused with {code} instead of {manifest.expected_code}: {refusal}"
    if manifest.expected_message and manifest.expected_message not in refusal:
        return "failed", f"refused without saying {manifest.expected_message!r}: {refusal}"
    return "passed", f"refused, as expected: {refusal}"


def _describe_strictly(warnings: list[Finding]) -> str:
    more = f" (and {count_of(len(warnings) - 1, 'more warning')})" if warnings[1:] else ""
    return f"a warning, under strict: {_describe([], warnings[:1])}{more}"


def _describe(wrong: list[OutputResult], errors: list[Finding]) -> str:
    """One line. A finding comes first, since it is the likelier cause of the wrong values."""
    causes = [finding for finding in errors if finding.kind != "unwritten-output"]
    parts = [f"{finding.kind}{_at(finding.file, finding.line)}: {finding.message}" for finding in causes[:1]]
    if len(causes) > 1:
        parts[0] += f" (and {count_of(len(causes) - 1, 'more error')})"
    for output in wrong[:1]:
        first = output.culprit or output.first_mismatch
        how = "on" if output.culprit else "first on"
        known = first and first.core is not None and output.attribution != "assumed" and not output.unwritten
        unit = f" ({first.unit})" if first and first.unit and output.attribution == "traced" else ""
        unit += f", thread {first.thread}" if first and first.thread is not None else ""
        where = f", {how} core {first.core}{unit}{_at(first.file, first.line)}" if first and known else ""
        others = f" (and {count_of(len(wrong) - 1, 'more output')})" if len(wrong) > 1 else ""
        parts.append(f"{output.name}: {output.reasons[0]}{where}{others}")
    return "; ".join(parts) or errors[0].message
