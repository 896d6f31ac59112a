"""Runs every benchmark, each in a process of its own, and prints one Markdown table."""

import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    print("| Work | ututil | Baseline | Target | Result |\n|---|---|---|---|---|", flush=True)
    scripts = sorted(Path(__file__).parent.glob("*.py"))
    benchmarks = [path for path in scripts if path.name != "all.py" and '"__main__"' in path.read_text()]
    failed = [path.name for path in benchmarks if subprocess.run([sys.executable, path]).returncode]
    sys.exit(f"did not finish: {', '.join(failed)}" if failed else 0)
