import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from scans import write_scans

import foldwise
import foldwise.mlflow  # Turns MLflow's telemetry off before any test imports it.

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def workspace(tmp_path_factory):
    """All tests work in one folder, and so share one real MLflow store."""
    folder = tmp_path_factory.mktemp("workspace")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        patch.chdir(folder)
        yield folder


@pytest.fixture(scope="session")
def scans(workspace):
    write_scans(workspace / "data")
    return workspace / "data"


@pytest.fixture(scope="session")
def study(scans):
    """A finished image study. Tests must leave it as it is."""
    return foldwise.run(scans / "tiny.yaml", settings={"explain.cases": 2})


_DATA = os.environ.get("FOLDWISE_DATA") and Path(os.environ["FOLDWISE_DATA"]).resolve()


@pytest.fixture(scope="session")
def real_data():
    return _DATA or pytest.skip("FOLDWISE_DATA doesn't name the folder of real data")


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        yield browser.new_page(viewport={"width": 1500, "height": 1000})
        browser.close()
