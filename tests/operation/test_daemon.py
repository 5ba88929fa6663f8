import json
import socket
import time
from contextlib import suppress
from urllib.error import URLError
from urllib.request import ProxyHandler, Request, build_opener

import yaml
from operation.sites import Site, cut_short
from product.commands import ehrvec, free_port, serving

SENSOR = '{repositoryLocationName: "ehrvec.assets", repositoryName: "__repository__", sensorName: "rebuild_on_arrival"}'


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(URLError, ConnectionError):
            if found := condition():
                return found
        time.sleep(1)
    raise TimeoutError


def test_under_the_daemon_a_slow_copy_is_built_once_a_broken_one_is_not_and_a_mended_one_is(
    tmp_path, reused_build, capfd
):
    site = Site(tmp_path, {"reuse": reused_build}, quiet_minutes=0.1, poll_seconds=1, attempts=2)
    (tmp_path / "site.yaml").write_text(yaml.safe_dump(site.settings.model_dump(mode="json", exclude_unset=True)))
    port = free_port()

    def ask(query):
        body, headers = json.dumps({"query": query}).encode(), {"Content-Type": "application/json"}
        request = Request(f"http://127.0.0.1:{port}/graphql", body, headers)
        return next(iter(json.load(build_opener(ProxyHandler({})).open(request))["data"].values()))

    def sensor():
        fields = "sensorState { status ticks(limit: 1) { skipReason } }"
        return ask(f"{{ sensorOrError(sensorSelector: {SENSOR}) {{ ... on Sensor {{ {fields} }} }} }}").get(
            "sensorState"
        )

    def runs():
        return [run["status"] for run in ask("{ runsOrError { ... on Runs { results { status } } } }")["results"]][::-1]

    def says(words):
        return any(words in (tick["skipReason"] or "") for tick in sensor()["ticks"])

    with serving("ehrvec", "ui", "--config", "site.yaml", "--port", port, cwd=tmp_path):
        assert until(sensor)["status"] == "STOPPED"
        ask(f"mutation {{ startSensor(sensorSelector: {SENSOR}) {{ __typename }} }}")

        def still_copying():
            site.deliver("2026-05")
            cut_short(site.deliver("2026-06"))
            return says("2026-05 waits: it has changed")

        until(still_copying)
        assert runs() == []
        until(lambda: runs() == ["SUCCESS", "FAILURE"] and says("2026-06 has failed"))
        assert site.latest() == "2026-05"
        assert (site.folder / "latest" / "report" / "index.html").exists()

        site.deliver("2026-06")
        until(lambda: runs() == ["SUCCESS", "FAILURE", "SUCCESS"])
        assert site.latest() == "2026-06"
        assert sorted(path.name for path in site.folder.glob("2026-*")) == ["2026-05", "2026-06"]
    printed = "".join(capfd.readouterr())
    assert "DEBUG" not in printed
    assert "SupersessionWarning" not in printed


def test_a_busy_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = ehrvec("ui", "--port", port, cwd=tmp_path)
    assert (result.returncode, f"Port {port} is in use" in result.stderr, list(tmp_path.iterdir())) == (1, True, [])


def test_the_ui_does_not_start_an_instance_that_would_report_usage(tmp_path):
    site = Site(tmp_path)
    site.backlog()
    (site.folder / ".dagster").mkdir()
    (site.folder / ".dagster" / "dagster.yaml").write_text("nux: {enabled: false}")
    (tmp_path / "site.yaml").write_text("rebuilds: {inbox: inbox, builds: builds}")
    assert (
        "lets Dagster report usage" in ehrvec("ui", "--config", "site.yaml", "--port", free_port(), cwd=tmp_path).stderr
    )
