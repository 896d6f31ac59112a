"""A stand-in for a CANN 8.1 toolkit, with an op_ut_run that behaves as the real one was seen to."""

import json
import os
import sys
from pathlib import Path

CHIPS = {
    "Ascend910A": "dav-c100",
    "Ascend910B1": "dav-c220-cube",
    "Ascend310P3": "dav-m200",
    "Ascend310B1": "dav-m300",
}
WITHOUT_SIMULATOR = "Ascend310B1"

_SET_ENV = """\
echo "a banner that is not a variable"
export ASCEND_TOOLKIT_HOME="{home}"
export ASCEND_HOME_PATH="{home}"
export LD_LIBRARY_PATH="{home}/lib64:$LD_LIBRARY_PATH"
export PYTHONPATH="{home}/python/site-packages:{home}/opp"
export PATH="{home}/compiler/ccec_compiler/bin:$PATH"
"""
# The "object file" is the preprocessed kernel, in which the simulator looks for its instructions.
_CCEC = '#!/bin/sh\nexec c++ -E -P -x c++ "$@"\n'


def install(prefix: Path) -> Path:
    """Lay the toolkit out under `prefix` (as under /usr/local/Ascend) and return its home."""
    home = prefix / "ascend-toolkit/latest"
    source = Path(__file__).parent
    packages = "python/site-packages"
    files = {
        "../set_env.sh": _SET_ENV.format(home=home),
        "compiler/ccec_compiler/bin/ccec": _CCEC,
        f"{packages}/bin/op_ut_run": f"#!{sys.executable}\n{(source / 'op_ut_run.py').read_text()}",
        f"{packages}/op_test_frame/ut/ascendc_op_ut.py": (source / "ascendc_op_ut.py").read_text(),
        f"{packages}/op_test_frame/common/precision_info.py": (
            "from op_test_frame.ut.ascendc_op_ut import PrecisionStandard\n"
        ),
        "opp/impl/__init__.py": "",
        "toolkit/tools/tikcpp/tikcfw/kernel_operator.h": "",
    }
    files |= {f"{packages}/{name}/__init__.py": "" for name in ("op_test_frame", "tbe", "absl", "coverage")}
    for chip, target in CHIPS.items():
        files[f"toolkit/tools/data/platform_config/{chip}.ini"] = f"[version]\nCCEC_AIC_version={target}\n"
        if chip != WITHOUT_SIMULATOR:
            files[f"toolkit/tools/simulator/{chip}/conf/release_config.json"] = json.dumps(
                {"pv": ["libpv.so"], "ca": ["libca.so"]}
            )
    for name, text in files.items():
        path = Path(os.path.normpath(home / name))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
    return home
