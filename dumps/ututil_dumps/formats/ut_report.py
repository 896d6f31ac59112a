"""op_ut_run's report, `report/.ut_test_report`."""

import json
from pathlib import Path
from typing import Any

import msgspec

from ututil_dumps.base.errors import InputError

REPORT_NAME = ".ut_test_report"
COMPILE_STAGE = "ut_compile"
RUN_STAGE = "ut_run_on_model"  # listed twice: the kernel, then the golden
COMPARE_STAGE = "ut_compare_precision"


class Stage(msgspec.Struct, frozen=True):
    stage_name: str
    status: str  # success, failed or error
    err_msg: str | None = None
    err_trace: str | None = None  # compiler output or a traceback


class ReportedTensor(msgspec.Struct, frozen=True):
    dtype: str
    shape: tuple[int, ...]
    # Absolute on the machine that ran the case, and None unless the comparison was reached.
    data_path: str | None = None
    expect_data_path: str | None = None


class Precision(msgspec.Struct, frozen=True):
    """The case's PrecisionStandard."""

    rtol: float
    atol: float
    max_atol: float | None = None


class ReportedCase(msgspec.Struct, frozen=True, kw_only=True):
    name: str  # the full name, which is also its dump folder's
    op_type: str
    soc: str
    passed: bool  # op_ut_run's own verdict
    stages: list[Stage]
    inputs: list[ReportedTensor]
    outputs: list[ReportedTensor]
    precision: Precision | None

    @property
    def shape_fault(self) -> str | None:
        """The files are raw, so only op_ut_run's message tells that a golden had another shape."""
        messages = (stage.err_msg or "" for stage in self.stages if stage.stage_name == COMPARE_STAGE)
        lines = (line for message in messages for line in message.splitlines())
        return next((f"op_ut_run says: {line}" for line in lines if "shape is not same" in line), None)

    @property
    def breakdown(self) -> str | None:
        """Why the case did not get as far as the comparison; None if it did."""
        if any(stage.stage_name == COMPARE_STAGE for stage in self.stages):
            return None
        for index, stage in enumerate(self.stages):
            if stage.status != "success":
                what = "could not set the case up"
                if stage.stage_name == COMPILE_STAGE:
                    what = "could not compile the kernel"
                elif stage.stage_name == RUN_STAGE:
                    after_kernel = index > 0 and self.stages[index - 1].stage_name == RUN_STAGE
                    what = f"could not run the {'golden' if after_kernel else 'kernel'}"
                return f"op_ut_run {what}: {_cause(stage)}"
        return "op_ut_run compared nothing"


class _Info(msgspec.Struct):
    op_params: list[Any] | None = None
    precision_standard: Precision | None = None


class _Trace(msgspec.Struct):
    ut_case_info: _Info = msgspec.field(default_factory=_Info)
    stage_result: list[Stage] = []


class _Entry(msgspec.Struct):
    op_type: str
    case_name: str
    run_soc: str
    status: str
    trace_detail: _Trace | None = None


class _Report(msgspec.Struct):
    report_list: list[_Entry]


def read_report(path: Path) -> list[ReportedCase]:
    """The cases in a report, in order. A case run on several chips is listed once for each."""
    try:
        # Python wrote it, so an attribute may be NaN or Infinity, which strict parsers reject.
        report = msgspec.convert(json.loads(path.read_text(encoding="utf-8-sig")), _Report)
        return [_case(entry) for entry in report.report_list]
    except (OSError, ValueError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: not a readable op_ut_run report: {error}") from None


def _case(entry: _Entry) -> ReportedCase:
    trace = entry.trace_detail or _Trace()
    tensors = [
        msgspec.convert(item, ReportedTensor)
        for param in trace.ut_case_info.op_params or []
        for item in (param if isinstance(param, list) else [param])
        if isinstance(item, dict) and item.get("data_path")
    ]
    # The report drops `param_type`, so only its expected file tells an output from an input.
    return ReportedCase(
        name=entry.case_name,
        op_type=entry.op_type,
        soc=entry.run_soc,
        passed=entry.status == "success",
        stages=trace.stage_result,
        inputs=[tensor for tensor in tensors if not tensor.expect_data_path],
        outputs=[tensor for tensor in tensors if tensor.expect_data_path],
        precision=trace.ut_case_info.precision_standard,
    )


def _cause(stage: Stage) -> str:
    """Compiler output whole; of a traceback through CANN's own files, only the exception."""
    text = (stage.err_trace or stage.err_msg or "no reason given").strip()
    if not text.startswith("Traceback"):
        return text
    lines = text.splitlines()
    last_frame = max((index for index, line in enumerate(lines) if line.startswith("  ")), default=0)
    return "\n".join(lines[last_frame + 1 :]) or text
