import shutil
import time
from urllib.parse import urlparse

import pytest
from extracts import write_tables
from playwright.sync_api import Error, expect, sync_playwright
from product.commands import free_port, serving

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        page.outside = []

        def only_local(route):
            url = urlparse(route.request.url)
            if url.scheme == "file" or url.hostname == "127.0.0.1":
                return route.continue_()
            page.outside.append(route.request.url)
            return route.abort()

        page.route("**/*", only_local)
        yield page


def test_the_report_renders_from_one_file_and_fits_a_phone(page, finished, tmp_path):
    alone = shutil.copy(finished.out / "report" / "index.html", tmp_path / "alone.html")
    requests, problems = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: problems.append(message.text))
    page.goto(alone.as_uri())
    expect(page.locator("h1")).to_have_text("Predicting hospitalization on synthetic OMOP data")
    expect(page.get_by_role("cell", name="Patient2Vec").first).to_be_visible()
    assert ([url for url in requests if not url.startswith("data:")], problems) == ([alone.as_uri()], [])
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_materialize_all_in_the_ui_reaches_the_report(page, request, tmp_path):
    source = write_tables(tmp_path / "source", "mimic3", admissions=[("2101-01-01", "2101-01-02")])
    for file in ("workspace.yaml", "dagster.yaml"):
        shutil.copy(request.config.rootpath / file, tmp_path)
    port, report = free_port(), tmp_path / "out" / "report" / "index.html"
    environment = {"EHRVEC_SOURCE": source, "EHRVEC_OUT": tmp_path / "out"}
    with serving("dagster", "dev", "--host", "127.0.0.1", "--port", port, cwd=tmp_path, **environment):
        for _ in range(120):
            try:
                page.goto(f"http://127.0.0.1:{port}/asset-groups")
                break
            except Error:
                time.sleep(1)
        page.get_by_role("button", name="Materialize all").click(timeout=120_000)
        deadline = time.monotonic() + 180
        while not report.exists() and time.monotonic() < deadline:
            page.wait_for_timeout(500)
        assert report.exists()
        assert page.outside == []
