import json
from typing import NamedTuple

import pytest
from typer.testing import CliRunner

from ututil.cli import build_app
from ututil_dumps.base.errors import InputError


class Ran(NamedTuple):
    status: int
    text: str

    @property
    def document(self):
        return json.loads(self.text)

    @property
    def case(self):
        (case,) = self.document["cases"]
        return case


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """The command line within this process, in the test's own folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words, columns=120):
        arguments = [str(word) for word in words]
        try:
            app = build_app(arguments)
            result = CliRunner().invoke(app, arguments, env={"COLUMNS": str(columns)}, catch_exceptions=False)
        except InputError as error:
            return Ran(2, str(error))
        return Ran(result.exit_code, result.stdout)

    return run
