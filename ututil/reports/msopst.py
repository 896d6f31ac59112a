"""msopst's `st_report.json`, for scripts that read it. The verdicts in it are ututil's."""

import json
import os
from pathlib import Path
from typing import Any

from ututil.cases.msopst.document import TYPE_NAMES
from ututil.results import CaseResult
from ututil_dumps.base.manifest import Manifest, TensorFile, TensorRecord, read_manifest


def write_report(path: Path, results: list[CaseResult], run_cmd: str) -> None:
    """Skipped cases are left out, since the format has no word for them."""
    ran = [result for result in results if result.status != "skipped"]
    passed = sum(result.status == "passed" for result in ran)
    document = {
        "run_cmd": run_cmd,
        "report_list": [_entry(result) for result in ran],
        "summary": {"test case count": len(ran), "success count": passed, "failed count": len(ran) - passed},
    }
    path.write_text(json.dumps(document, indent=4) + "\n")


def _entry(result: CaseResult) -> dict[str, Any]:
    folder = Path(result.dump_dir or ".").resolve()
    manifest = read_manifest(folder) if result.dump_dir else None
    # `status` is what happened, and only the summary holds it against `expect`. An error is not the
    # failure that a case expects, so there `expect` is dropped rather than let the two agree.
    ran_right = bool(result.outputs) and all(output.passed for output in result.outputs)
    expect_failure = bool(manifest and manifest.expect_failure) and (result.status == "passed" or ran_right)
    status = "success" if (result.status == "passed") != expect_failure else "failed"
    stages = [{"status": status, "result": result.message or None, "stage_name": "run_acl_code"}]
    if result.outputs:
        stages = [
            stages[0] | {"status": "success", "result": None},
            stages[0] | {"stage_name": "compare_data"},
        ]
    return {
        "case_name": result.name,
        "status": status,
        "expect": "failed" if expect_failure else "success",
        "trace_detail": {"st_case_info": _case_info(result, manifest, folder), "stage_result": stages},
    }


def _case_info(result: CaseResult, manifest: Manifest | None, folder: Path) -> dict[str, Any]:
    def place(file: TensorFile) -> str:
        return os.path.normpath(folder / file.path)

    tensors = manifest.tensors if manifest else []
    inputs, outputs = ([tensor for tensor in tensors if tensor.role == role] for role in ("input", "output"))
    return {
        "case_name": result.name,
        "op_params": {
            "op": result.op_type,
            "input_desc": list(map(_describe, inputs)),
            "output_desc": list(map(_describe, outputs)),
            "case_name": result.name,
        },
        "input_data_path": str(Path(place(inputs[0].file)).parent) if inputs else None,
        "expect_data_paths": [place(tensor.expected) for tensor in outputs if tensor.expected],
        "planned_output_data_paths": [place(tensor.file) for tensor in outputs],
    }


def _describe(tensor: TensorRecord) -> dict[str, Any]:
    file = tensor.file
    return {"name": tensor.name, "shape": file.shape, "type": TYPE_NAMES.get(file.dtype, file.dtype)}
