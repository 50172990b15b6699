import pytest

from bpr_edge.web.app import create_app
from bpr_edge.web.warming import warm
from tests.web.clients import serving

QUIET_BROWSER = ["--disable-gpu", "--disable-quic", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="session", autouse=True)
def _warm_once():
    """Kernels stay loaded, so a further app in this process need not run them all again."""
    first = [warm]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bpr_edge.web.app.warm", lambda models: first and first.pop()(models))
        yield


@pytest.fixture(scope="session")
def client():
    return create_app().test_client()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The real command with its defaults."""
    with serving(tmp_path_factory.mktemp("server"), as_shipped=True) as running:
        yield running


@pytest.fixture(scope="module")
def browser(program):
    path = program("chromium", "chromium-browser", "google-chrome")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking", *QUIET_BROWSER]
        )
