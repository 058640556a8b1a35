import pytest
from playwright.sync_api import expect, sync_playwright
from support import Site, Tab, launch

from harness import referee

expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def site(tmp_path):
    upstream = referee.start()
    with Site(upstream, tmp_path) as site:
        yield site
    upstream.shutdown()
    upstream.server_close()


@pytest.fixture
def tab(browser, site):
    """Every test fails if the page throws, breaks its policy, opens an alert or leaves its origin."""
    tab = Tab(browser, site)
    yield tab
    tab.page.context.close()
    assert tab.incidents == []


@pytest.fixture
def page(tab):
    return tab.page
