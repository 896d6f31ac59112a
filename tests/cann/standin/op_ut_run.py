"""The stand-in op_ut_run. Its faults are the real tool's: see docs/cann.md.

The simulated kernel sums its inputs into each output, unless its text calls one of these:
StandInCopy (first input's bytes), StandInNothing, StandInDie, StandInHang, StandInLeaveChild,
StandInOtherCase (the report absorbs another run's case).
"""

import importlib
import json
import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
import time
import traceback
from pathlib import Path

import numpy as np

FAILED = "UT run failed, please see detail report."
FLAGS = {
    "case_files": ".",
    "case_name": "",
    "soc_version": "",
    "simulator_mode": "",
    "simulator_lib_path": os.environ.get("SIMULATOR_PATH", ""),
    "ascendc_op_path": "",
    "block_dim": "1",
    "data_path": "data",
    "simulator_data_path": "model",
    "test_report": "json",
    "test_report_path": "report",
    "cov_report": "",
    "cov_report_path": "cov_report",
    "process_num": "1",
}
DTYPES = re.compile(r"float(16|32|64)|u?int(8|16|32|64)|bool")


def compile_kernel(case, soc):
    tools = Path(FLAGS["simulator_lib_path"]).resolve().parent
    if not (tools / f"data/platform_config/{soc}.ini").exists():
        raise ValueError("Unsupported soc version.")
    if not Path(FLAGS["ascendc_op_path"]).is_file():
        raise ValueError("Ascendc op path is not a file")
    built = Path(f"kernel_meta/{case['full']}_{soc.lower()}.o")
    built.parent.mkdir(exist_ok=True)
    command = ["ccec", FLAGS["ascendc_op_path"], "-o", built, f"-I{tools}/tikcpp/tikcfw"]
    done = subprocess.run(command, capture_output=True, text=True)
    return built, done.stderr.strip() if done.returncode else None


def fill_input(param):
    shape = param.get("run_shape") or param["shape"]
    if "data_path" in param:
        param["value"] = np.fromfile(param["data_path"], param["dtype"])[: np.prod(shape)].reshape(shape)
    elif "value" not in param:
        param["value"] = np.random.uniform(*param.get("value_range", [0.1, 1]), shape).astype(param["dtype"])


def run_kernel(case, soc, code, inputs, outputs):
    for param in inputs + outputs:
        if not DTYPES.fullmatch(param["dtype"]):
            raise TypeError(f"data type {param['dtype']!r} not understood")
    for param in inputs:
        fill_input(param)
    declared = re.search(r'^\s*extern "C"[^(]*\(', Path(FLAGS["ascendc_op_path"]).read_text(), re.MULTILINE)
    entry = declared and re.search(r"void\s+(\w+)\s*\(", declared[0])
    if not entry or not re.search(rf"__global__[\w\s]*void {entry[1]}\s*\(", code):
        raise RuntimeError("Failed to get the kernel's name from the op file.")
    if int(FLAGS["block_dim"]) < 1:
        raise ValueError("The number of cores should be a positive integer.")
    mode = FLAGS["simulator_mode"]
    dumps = Path(FLAGS["simulator_data_path"], mode, case["op_type"], case["full"]).resolve()
    dumps.mkdir(parents=True, exist_ok=True)
    config = Path(FLAGS["simulator_lib_path"], soc, "conf/release_config.json")
    if mode not in json.loads(config.read_text()):
        raise ValueError(f"simulator_mode {mode} is not available")
    os.environ["LD_LIBRARY_PATH"] += f":{config.parent.parent}/lib"

    for core in range(int(FLAGS["block_dim"])):
        for kind, tick in (("instr_popped_log", 10), ("instr_log", 12)):
            with (dumps / f"core{core}_{kind}.dump").open("a") as file:
                file.write(f"[info] [{tick:08}] (PC: 0x10d122a0) FC       : (Binary: 0x41600000) END\n")
    (dumps / "core0_summary_log").write_text(f"kernal total ticks : 12\n{mode} {soc} {entry[1]}\n")
    if "StandInHang" in code or "StandInLeaveChild" in code:
        child = subprocess.Popen(["sleep", "600"])
        (dumps / "pids.part").write_text(
            json.dumps({"pids": [os.getpid(), child.pid], "cwd": str(Path.cwd())})
        )
        (dumps / "pids.part").replace(dumps / "pids")
    if "StandInHang" in code:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        time.sleep(600)
    if "StandInExit" in code:
        os._exit(255)
    if "StandInDie" in code:
        os.kill(os.getpid(), signal.SIGKILL)
    for param in outputs:
        if not param["shape"]:
            raise TypeError("an output needs a dimension")
        param["value"] = value = np.zeros(param["shape"], param["dtype"])
        if "StandInCopy" in code:
            data = np.frombuffer(inputs[0]["value"].tobytes()[: value.nbytes], np.uint8)
            value.reshape(-1).view(np.uint8)[: data.size] = data
        elif "StandInNothing" not in code:
            value += sum(tensor["value"] for tensor in inputs)


def compare(case, soc, inputs, outputs, expected):
    folder = Path(FLAGS["data_path"], case["op_type"], soc).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    for role, params in (("input", inputs), ("output", outputs)):
        for index, param in enumerate(params):
            param["saved"] = str(folder / f"{case['full']}_{role}{index}.bin")
            param["value"].tofile(param["saved"])
    rtol, atol = case.get("precision_standard", (0.001, 0.001))[:2]
    message = ""
    for index, (param, golden) in enumerate(zip(outputs, expected, strict=True)):
        param["expected"] = str(folder / f"{case['full']}_expect_output{index}.bin")
        golden.tofile(param["expected"])
        with np.errstate(all="ignore"):
            bad = np.count_nonzero(~(abs(param["value"] - golden) <= atol * abs(golden)))
        if bad > rtol * golden.size:
            message += f"output {index} precision compare failed, detail msg: Error count: {bad}"
    return message


def run_stages(case, soc, stages):
    def note(name, status, message=None, trace=None):
        stages.append(
            {"status": status, "result": None, "err_msg": message, "stage_name": name, "err_trace": trace}
        )

    try:
        built, errors = compile_kernel(case, soc)
    except (ValueError, OSError):
        return note("ut_cust_func", "error", "Error", traceback.format_exc())
    if errors:
        return note("ut_compile", "failed", "Failed", errors)
    note("ut_compile", "success")
    tensors = [param for param in case["params"] if isinstance(param, dict)]
    inputs, outputs = ([t for t in tensors if t.get("param_type") == role] for role in ("input", "output"))
    try:
        run_kernel(case, soc, built.read_text(), inputs, outputs)
        note("ut_run_on_model", "success")
        expected = case["calc_expect_func"](*case["params"])
        note("ut_run_on_model", "success")
    except Exception:
        return note("ut_run_on_model", "failed", "Failed", traceback.format_exc())
    message = compare(case, soc, inputs, outputs, expected if isinstance(expected, list) else [expected])
    return note("ut_compare_precision", "failed" if message else "success", message)


def run_case(case, soc):
    print(f"{case['full']} ({case['op_type']}) (precision) ... ", end="")
    for package in ("tbe", "impl"):
        importlib.import_module(package)
    stages = []
    run_stages(case, soc, stages)
    passed = stages[-1]["status"] == "success"
    print("ok" if passed else "fail")
    standard = case.get("precision_standard")
    params = [
        {key: param.get(key) for key in ("dtype", "shape", "format", "ori_shape", "ori_format", "range")}
        | {"data_path": param.get("saved"), "expect_data_path": param.get("expected")}
        if isinstance(param, dict)
        else param
        for param in case["params"]
    ]
    info = {"op_params": params, "precision_standard": standard and standard._asdict()}
    return {
        "op_type": case["op_type"],
        "case_name": case["full"],
        "run_soc": soc,
        "status": "success" if passed else "failed",
        "err_msg": stages[-1]["err_msg"] or None,
        "trace_detail": {"run_soc": soc, "ut_case_info": info, "stage_result": stages},
    }


def load_cases():
    cases = []
    for path in map(Path, FLAGS["case_files"].split(",")):
        for file in sorted(path.rglob("test_*_impl.py")) if path.is_dir() else [path]:
            try:
                runpy.run_path(str(file))  # every file is imported twice
                cases += runpy.run_path(str(file))["ut_case"].cases
            except Exception as error:
                print(f'[WARN] import case file failed,case File "{file}", error msg: {error.args[0]}')
    return cases


def main():
    for argument in sys.argv[1:]:
        name, _, value = argument.removeprefix("--").partition("=")
        if name not in FLAGS:
            sys.exit(f"FATAL Flags parsing error: Unknown command line flag '{name}'")
        FLAGS[name] = value
    if not FLAGS["soc_version"]:
        return print('[ERROR] Please set soc_version, see "op_ut_run --help"')
    if FLAGS["test_report"] not in ("json", "console"):
        return print(f"[ERROR] 'test_report' only support 'json/console'.\n{FAILED}")
    cases = load_cases()
    if not cases:
        return print(f"[ERROR] Not found any test cases.\n{FAILED}")

    report = Path(FLAGS["test_report_path"])
    for folder in (report / "combine_rpt_path", Path(FLAGS["cov_report_path"], "combine_data_path")):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    wanted = set(filter(None, FLAGS["case_name"].split(",")))
    try:
        if not FLAGS["simulator_mode"] or not FLAGS["simulator_lib_path"]:
            raise UnboundLocalError("no simulator configuration")
        results = [
            run_case(case, soc)
            for soc in FLAGS["soc_version"].split(",")
            for case in cases
            if {"all", soc} & set(case["socs"]) and (not wanted or wanted & {case["short"], case["full"]})
        ]
        failed = any(result["status"] != "success" for result in results)
    except (ImportError, UnboundLocalError):
        print(f"[ERROR] Test Failed!\n{traceback.format_exc()}")
        results, failed = [], True
    kernel = Path(FLAGS["ascendc_op_path"])
    if kernel.is_file() and "StandInOtherCase" in kernel.read_text(errors="replace"):
        results.append(results[0] | {"case_name": "other_pre_static_case"})
    (report / ".ut_test_report").write_text(json.dumps({"run_cmd": None, "report_list": results}))
    return print(FAILED if failed else "end run ops ut")


if __name__ == "__main__":
    main()
