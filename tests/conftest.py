import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parent.parent
collect_ignore_glob = ["*.asc"]  # the tests' own programs, which ututil's plugin would take for samples

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=HealthCheck,
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """Vendor captures kept beside the checkout. Tests that need them skip where they are absent."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("no shared/ folder beside the checkout")
    return folder


@pytest.fixture
def ututil(tmp_path):
    """Run the command line as a user would, in the test's own folder."""

    def run(*arguments, cwd=tmp_path, env=None, timeout=240):
        return subprocess.run(
            [sys.executable, "-m", "ututil", *map(str, arguments)],
            cwd=cwd,
            env=os.environ | {"COLUMNS": "120"} | (env or {}),
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    return run
