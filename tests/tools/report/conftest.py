"""A browser on the site of a module's `project`."""

import pytest

from benchmarks.browser import CHROMIUM, Browser


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("needs Chromium: apt install chromium")
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def page(chromium, project):
    """It may load nothing but the site's own files, and do nothing that the browser complains of."""
    chromium.requests.clear()
    chromium.problems.clear()
    chromium.resize(1440, 900)
    chromium.open((project / "build/report/index.html").as_uri())
    yield chromium
    assert chromium.run("window.broken") is None and chromium.texts("img") == []
    assert chromium.problems == []
    assert all(url.startswith("file:") and "/report/" in url for url in chromium.requests)
