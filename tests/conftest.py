"""Marks and fixtures that all tests share."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

from sublid.telemetry import switch_off_telemetry

switch_off_telemetry()  # before any test imports a peer

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("SUBLID_SHARED", ROOT.parent / "shared"))

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--peers", action="store_true", help="run the comparisons too; a skip is a failure")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--peers"):
        config.hook.pytest_deselected(items=[item for item in items if "peers" in item.keywords])
        items[:] = [item for item in items if not item.get_closest_marker("peers")]


def pytest_runtest_setup(item):
    if item.get_closest_marker("real") and not (SHARED / "corpora").is_dir():
        pytest.skip("no real speech: set SUBLID_SHARED")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--peers"):
        report.outcome = "failed"
        report.longrepr = f"skipped under --peers: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared():
    return SHARED
