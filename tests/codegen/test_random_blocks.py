import re
import tempfile

import pytest

from bittrue.codegen.software import c
from bittrue.host.legs.registry import LEGS
from bittrue.model.ir.ops import Op
from support.campaign import bundles, disagreement, failure, member
from support.toolchains import TARGETS


def pytest_generate_tests(metafunc):
    if "seeds" in metafunc.fixturenames:
        cases = bundles(range(*map(int, metafunc.config.option.random_blocks.split(":"))))
        metafunc.parametrize(("seeds", "float_name"), cases, ids=[f"{seeds[0]}:{seeds[-1] + 1}" for seeds, _ in cases])


@pytest.fixture(autouse=True)
def passing_cache(monkeypatch):
    """Thousands of programs that run once would fill the disk."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("BITTRUE_CACHE", folder)
        yield


@pytest.mark.full
def test_the_legs_agree(seeds, float_name, request):
    legs = request.config.option.random_on
    if account := disagreement(seeds, legs.split(",") if legs else TARGETS, float_name):
        pytest.fail(account, pytrace=False)


@pytest.mark.parametrize(("seed", "legs"), [(409, ["rust"])], ids=["a loop leaves one of its values alone"])
def test_what_a_campaign_once_found(seed, legs):
    assert failure(member(seed), legs, "binary64") is None


@pytest.mark.slow
@pytest.mark.parametrize(("pair", "width"), [((1002, 1003), "binary64"), ((1005, 1006), "binary32")])
def test_hardware_agrees_too(pair, width):
    assert disagreement(pair, LEGS, width) is None


@pytest.mark.slow
def test_a_planted_fault_is_found_and_shrunk(monkeypatch):
    monkeypatch.setitem(c._LIBM, Op.FLOOR, "ceil")
    monkeypatch.setenv("CFLAGS", "-O0")
    account = disagreement(tuple(range(12)), ["python", "c"], "binary64")
    assert "c differs from the bit-true model" in account
    operations = re.findall(r"'([\d.]+)'", account.splitlines()[0])
    assert 1 <= len(operations) <= 5, account
    assert account.count("_floor(") == 1
