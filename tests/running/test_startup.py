"""What a small run imports, and what its workers inherit from the command."""

import re

from tests.conftest import ROOT

# To stay below this, import a module that few runs need inside the function that needs it.
MOST_OWN_MODULES = 320
NOT_FOR_AN_ADD = re.compile(
    r"(dask|distributed|elftools|jinja2|psutil|pygments|pytest|scipy|torch|watchdog|xml|rich\.(progress|table))\b"
    r"|ututil\.(api|doctor|profile|sweep|tune|watch|reports\.html|verdict\.(diagnosis|structure))\b"
    r"|ututil\.(cases\.(msopst|production|torch_task)|running\.(gradient|programs|torch_tasks))\b"
    r"|ututil_simulators\.(gtests|pytorch|runtime|host\.build|ascendc\.compile_errors)\b"
    r"|ututil_simulators\.emulator\.(batches|estimate|explain|instructions\.(cube|highlevel|reg|simt))\b"
)


def test_a_warm_run_of_the_add_example_imports_little(ututil):
    command = "run", ROOT / "examples" / "add", "--simulator", "emulator", "--block-dim", 8
    assert ututil(*command).returncode == 0

    done = ututil(*command, env={"PYTHONVERBOSE": "1"})

    imported = re.findall(r"import '([\w.]+)' #", done.stderr)  # by all its processes
    assert done.returncode == 0
    assert imported.count("numpy") == imported.count("h5py") == 1  # by the spawner alone
    assert sorted(filter(NOT_FOR_AN_ADD.match, imported)) == []
    assert 100 < len({name for name in imported if name.startswith("ututil")}) <= MOST_OWN_MODULES


def test_a_worker_keeps_nothing_of_the_command(project, ututil):
    project.write("wave.py", "raise SystemExit('the current folder is on the path')")
    project.cases(
        """
        import ctypes, os, sys, wave
        print("python:", sys.argv[1:], repr(sys.stdin.read()), os.environ["OPENBLAS_NUM_THREADS"], end=" ")
        print(os.getsid(0) == os.getppid(), end=" ")
        ctypes.CDLL(None).printf(b"and C")
        os._exit(3)
        """,
        "cases/test_add_impl.py",
    )

    done = ututil("run", "cases", "--json", env={"OPENBLAS_NUM_THREADS": "3"})

    assert done.stderr == "python: [] '' 3 True and C"
    assert "exit status 3" in done.stdout
