import json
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


def wait_for(page, condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        page.wait_for_timeout(500)


def test_the_launchpads_settings_reach_the_report_and_a_check_that_did_not_run_is_skipped(page, request, tmp_path):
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
        page.get_by_role("button", name="Materialize all").click(timeout=120_000, modifiers=["Shift"])
        launchpad = page.get_by_role("dialog")
        launchpad.get_by_text(str(source)).click(timeout=120_000)
        page.keyboard.press("End")
        page.keyboard.insert_text("\n      preset: papers\n      models: {repeats: 1}")
        page.wait_for_timeout(1000)  # The editor passes its text on after a pause.
        launchpad.get_by_role("button", name="Materialize").click()
        wait_for(page, report.exists)
        used = json.loads((tmp_path / "out" / "tuning" / "_manifest.json").read_text())["settings"]
        assert (used["models"]["repeats"], used["training"]["optimiser"]) == (1, "sgd")
        page.goto(f"http://127.0.0.1:{port}/assets/comparison?view=checks")
        expect(page.get_by_text("Skipped").first).to_be_visible(timeout=120_000)
        expect(page.get_by_text("Passed")).to_have_count(0)
        assert page.outside == []
