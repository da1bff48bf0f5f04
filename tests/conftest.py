import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

DATA = Path(os.environ.get("SHADELINE_DATA", Path(__file__).parents[2] / "shared" / "data"))


def require(present, what):
    """Skip on a developer's machine; CI has every peer, so there a missing one is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def needs():
    return require


@pytest.fixture(scope="session")
def data():
    """Most may not be passed on, so CI cannot fetch them either. Where they are, nothing skips."""
    if not DATA.is_dir():
        pytest.skip("needs the public data sets; set SHADELINE_DATA to their folder")
    return DATA


@pytest.fixture(scope="session", autouse=True)
def _private_home(tmp_path_factory):
    """Tests never touch the user's signing key."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        yield


class Result:
    def __init__(self, code, out, err):
        self.code, self.out, self.err = code, out, err

    @property
    def lines(self):
        assert self.code == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def refusal(self):
        assert self.code == 2, self.out + self.err
        assert "Traceback" not in self.err
        return self.err.splitlines()[-1]


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command in this process, which saves the imports."""
    from shadeline.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["shadeline", *map(str, arguments)])
        capsys.readouterr()
        code = 0
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
        return Result(code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def cli_process():
    """Run a command in a process of its own, as a user does."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "shadeline", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
        return Result(done.returncode, done.stdout, done.stderr)

    return run
