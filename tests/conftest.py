import os
from pathlib import Path
from typing import NamedTuple

import pytest

from bittrue._cli.main import main

os.environ.setdefault("BITTRUE_CACHE", str(Path(__file__).parents[1] / "build" / "cache"))


class Done(NamedTuple):
    status: int
    out: str
    err: str


def pytest_addoption(parser):
    parser.addoption("--refresh-samples", action="store_true", help="rewrite the samples of generated code")
    parser.addoption("--random-blocks", default="0:36", metavar="FIRST:STOP", help="the seeds of the random blocks")
    parser.addoption("--random-on", metavar="LEG[,...]", help="their legs, if not the seven software targets")


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Done(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def lab(monkeypatch):
    from support.lab import Lab

    return Lab(monkeypatch)


@pytest.fixture
def programmer(tmp_path, monkeypatch, lab):
    from support.programmer import Programmer

    return Programmer(tmp_path / "programmer", monkeypatch, lab)
