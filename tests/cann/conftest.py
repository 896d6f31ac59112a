import shutil

import pytest

from tests.cann import standin
from ututil_simulators.cann import toolkit as toolkit_module


@pytest.fixture(autouse=True)
def no_other_cann(monkeypatch, tmp_path):
    for name in (*toolkit_module.HOME_VARIABLES, "SIMULATOR_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(toolkit_module, "DEFAULT_FOLDERS", (str(tmp_path / "Ascend"),))


@pytest.fixture
def home(tmp_path):
    """A stand-in toolkit, somewhere that is not searched by default."""
    if not shutil.which("c++"):
        pytest.skip("the stand-in's ccec needs c++")
    return standin.install(tmp_path / "昇腾 tools")


@pytest.fixture
def toolkit(home):
    return toolkit_module.find_toolkit(home)
