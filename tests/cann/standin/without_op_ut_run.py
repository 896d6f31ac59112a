"""A stand-in for CANN 8.5 and later, laid out as their documents say. None was ever seen running.

Its `bisheng` makes a script that runs the source with `ututil exec`, so the generated program is really
compiled, and its kernel really gets the arguments.
"""

import sys

_SET_ENV = """\
export ASCEND_HOME_PATH="{home}"
export PATH="{home}/bin:$PATH"
"""
_BISHENG = """\
import argparse, shlex, sys
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("source", type=Path)
parser.add_argument("-o", type=Path, required=True)
parser.add_argument("--npu-arch", choices=["dav-2201"], required=True)
parser.add_argument("--run-mode", choices=["sim"], required=True)
parser.add_argument("-g", action="store_true")
parser.add_argument("-I", action="append")
parser.add_argument("--cce-auto-sync")
given = parser.parse_args()
if "STAND_IN_REFUSE" in given.source.read_text():
    sys.exit("add.cpp:3:1: error: the compiler refuses this\\n1 error generated.")
command = [sys.executable, "-m", "ututil", "exec", given.source.absolute(), *(f"-I{i}" for i in given.I)]
given.o.write_text(f'#!/bin/sh\\nexec {shlex.join(map(str, command))} -- "$@"\\n')
"""
_MSPROF = """\
import argparse, subprocess, sys
from pathlib import Path

assert sys.argv[1:3] == ["op", "simulator"]
parser = argparse.ArgumentParser()
parser.add_argument("--soc-version", choices=["Ascend910B1"], required=True)
parser.add_argument("--output", type=Path, required=True)
parser.add_argument("--dump", default="off")
parser.add_argument("application", nargs=argparse.REMAINDER)
given = parser.parse_args(sys.argv[3:])
source = Path("launch.asc").read_text()
dumps = given.output / "OPPROF_20260101000000_STANDIN/dump"
dumps.mkdir(parents=True)
(dumps / "aicore_binary.o").touch()
if given.dump == "on":
    line = "[info] [00000100] (PC: 0x10000000) SCALAR   : (Binary: 0x07000000) MOV_XD_IMM XD:X0=0, IMM:0,\\n"
    for kind in ("instr_log", "instr_popped_log"):
        (dumps / f"core0.veccore0.{kind}.dump").write_text(line)
if "STAND_IN_DIE" in source:
    sys.exit(255)
if "STAND_IN_GIVE_UP" in source:
    print("[ERROR] Running task failed")
else:
    subprocess.run(given.application)
"""


def install(prefix):
    home = prefix / "cann"
    (home / "tools/simulator/Ascend910B1/lib").mkdir(parents=True)
    (home / "bin").mkdir()
    (home / "set_env.sh").write_text(_SET_ENV.format(home=home))
    for name, text in (("bisheng", _BISHENG), ("msprof", _MSPROF)):
        (home / "bin" / name).write_text(f"#!{sys.executable}\n{text}")
        (home / "bin" / name).chmod(0o755)
    return home
