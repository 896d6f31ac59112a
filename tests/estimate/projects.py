import shutil
from pathlib import Path

KERNEL = Path(__file__).with_name("tiles.cpp")
FLAWS = ("none", "barrier", "conflict", "scalar", "skew", "uncached", "meeting")


def case(name, blocks=2, turns=8, tile=8192, buffers=2, rounds=1, flaw="none", soc="Ascend910B1"):
    """A table for ututil.toml, in which each block has `turns` tiles."""
    length = blocks * turns * tile
    values = f"length = {length}, tile = {tile}, buffers = {buffers}, rounds = {rounds}"
    return f"""
[[case]]
name = "{name}"
kernel = "tiles.cpp"
soc = "{soc}"
block_dim = {blocks}
inputs = [{{ name = "x", dtype = "float16", shape = [{length}] }}, {{ name = "y", dtype = "float16", shape = [{length}] }}]
outputs = [{{ name = "z", dtype = "float16", shape = [{length}] }}]
kernel_args = {{ {values}, flaw = {FLAWS.index(flaw)} }}
golden = "numpy.add"
"""  # noqa: E501


def write_project(folder, *cases):
    shutil.copy(KERNEL, folder)
    (folder / "ututil.toml").write_text("".join(cases))
