"""The job server's page, in headless Chromium. Its screenshots go to build/screenshots."""

import functools
import http.server
import json
import os
import shutil
import threading
import urllib.request

import apache_beam as beam
import jobs
import pytest
import servers
from apache_beam.metrics import Metrics
from apache_beam.transforms.external import JavaExternalTransform
from apache_beam.transforms.periodicsequence import PeriodicImpulse
from prometheus_client.parser import text_string_to_metric_families
from selenium import webdriver
from selenium.webdriver.common.by import By

# A name that must be escaped. If the page took it for HTML, the page would have an image.
MARKUP = '<img src=x onerror="document.title=1"> "\\'


@pytest.fixture(scope="module")
def server():
    with servers.job_server("--streamboxUiPort=0") as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in (
        "--headless",
        "--window-size=1400,1200",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-dev-shm-usage",
        "--disable-gpu",
        "--disable-sync",
        "--no-first-run",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def fetch(server, path):
    with urllib.request.urlopen(server.page + path) as response:
        return response.read().decode()


def newest_job(server):
    return json.loads(fetch(server, "api/jobs"))[-1]


def open_newest(browser, server):
    browser.get("about:blank")
    # Reading the browser's log empties it of earlier pages' messages.
    browser.get_log("browser")
    browser.get(f"{server.page}#{newest_job(server)['id']}")


def text_of(browser, selector):
    return browser.execute_script(
        "return document.querySelector(arguments[0])?.innerText ?? ''", selector
    )


def wait_for(browser, selector, text):
    jobs.until(lambda: text in text_of(browser, selector))


def click(browser, selector):
    browser.find_element(By.CSS_SELECTOR, selector).click()


def check_and_photograph(browser, name):
    assert browser.get_log("browser") == []
    assert browser.find_elements(By.CSS_SELECTOR, "main img") == []
    folder = servers.ROOT / "build" / "screenshots"
    folder.mkdir(exist_ok=True)
    assert browser.save_screenshot(str(folder / f"{name}.png"))


def _tick(instant):
    Metrics.counter("test", MARKUP).inc()
    return "key", int(instant)


def _fail(_):
    raise ValueError(MARKUP)


def test_shows_a_running_job_and_acts_on_it(browser, server, tmp_path):
    p = jobs.pipeline(
        f"--job_endpoint={server.address}",
        "--streaming",
        f"--streambox_checkpoint_dir={tmp_path / 'checkpoints'}",
        "--checkpointing_interval=500",
    )
    labels = p | "Labels" >> beam.Create(["sum"])
    _ = (
        p
        | "Ticks" >> PeriodicImpulse(fire_interval=0.01)
        | MARKUP >> beam.Map(_tick)
        | beam.WindowInto(beam.window.FixedWindows(1))
        | "Sum" >> beam.CombinePerKey(sum)
        | "Label" >> beam.Map(lambda total, label: (label, total), beam.pvalue.AsSingleton(labels))
    )
    result = p.run()
    open_newest(browser, server)
    wait_for(browser, "#state", "RUNNING")
    wait_for(browser, "#metrics", MARKUP)
    # This paragraph says what holds the watermark back.
    wait_for(browser, "#reason", "A restriction of step 'Ticks")
    # A checkpoint is listed as its size "in" its duration.
    wait_for(browser, "#snapshots", " in ")
    assert MARKUP in text_of(browser, "#graph")
    assert {"native", "fnapi"} <= set(text_of(browser, "#graph").split())
    assert "DRAM" in text_of(browser, "#memory")
    side_input_edges = browser.find_elements(By.CSS_SELECTOR, "#graph path.side")
    assert len(side_input_edges) == 1
    wait_for(browser, "#time .harness .badge", "harness")

    families = {
        each.name: each for each in text_string_to_metric_families(fetch(server, "metrics"))
    }
    (ticks,) = families["streambox_user_counter"].samples
    assert ticks.labels["name"] == MARKUP
    assert ticks.value > 0
    assert families["streambox_checkpoints"].type == "counter"
    assert {"engine", "harness"} <= {
        sample.labels["kind"] for sample in families["streambox_time_seconds"].samples
    }

    click(browser, "#savepoint")
    browser.find_element(By.ID, "directory").send_keys(str(tmp_path))
    # Each action opens a dialog, and "go" is the button that confirms it.
    click(browser, "#go")
    wait_for(browser, "#outcome", f"The savepoint is in {tmp_path}/savepoint-")
    wait_for(browser, "#snapshots", "Savepoint")
    check_and_photograph(browser, "running")

    click(browser, ".node")
    # The panel that says what holds a watermark back now shows the clicked node, number 0.
    wait_for(browser, "#held", "[0]")
    click(browser, "#drain")
    click(browser, "#go")
    assert result.wait_until_finish() == "DONE"
    wait_for(browser, "#state", "DONE")
    assert not browser.find_element(By.ID, "cancel").is_displayed()


def test_shows_the_time_of_a_java_step_that_runs_in_another_jvm(browser, server):
    p = jobs.pipeline(f"--job_endpoint={server.address}", "--streaming", "--parallelism=1")
    numbers = JavaExternalTransform("org.apache.beam.sdk.io.GenerateSequence", server.address)
    _ = p | MARKUP >> numbers["from"](0)
    result = p.run()
    open_newest(browser, server)
    wait_for(browser, "#time", MARKUP)
    assert text_of(browser, "#time .step .badge") == "step"
    assert text_of(browser, "#time .step strong").endswith("%")
    (ratios,) = (
        family.samples
        for family in text_string_to_metric_families(fetch(server, "metrics"))
        if family.name == "streambox_time_ratio"
    )
    assert any(MARKUP in ratio.labels["name"] for ratio in ratios)
    check_and_photograph(browser, "time")
    result.cancel()


def test_shows_an_error_with_its_stack(browser, server):
    with pytest.raises(ValueError), jobs.pipeline(f"--job_endpoint={server.address}") as p:
        _ = p | beam.Impulse() | "Fail" >> beam.Map(_fail)
    open_newest(browser, server)
    wait_for(browser, "#state", "FAILED")
    assert MARKUP in text_of(browser, "#errors")
    assert "in _fail" in text_of(browser, "#errors pre")
    check_and_photograph(browser, "failed")


def test_another_site_cannot_cancel_a_job_but_the_page_can(browser, server, tmp_path):
    endless = jobs.start_endless(f"--job_endpoint={server.address}")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        browser.get(f"http://127.0.0.1:{other.server_port}/")
        outcome = browser.execute_async_script(
            "fetch(arguments[0], {method: 'POST', mode: 'no-cors'})"
            ".then(response => arguments[1](response.type))",
            f"{server.page}api/jobs/{newest_job(server)['id']}/cancel",
        )
        other.shutdown()
    # The request reached the server, and the browser hid the answer from the other site.
    assert outcome == "opaque"
    assert newest_job(server)["state"] == "RUNNING"

    open_newest(browser, server)
    wait_for(browser, "#state", "RUNNING")
    click(browser, "#cancel")
    click(browser, "#go")
    assert endless.wait_until_finish() == "CANCELLED"
