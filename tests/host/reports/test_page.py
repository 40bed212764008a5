"""The report, in a real browser."""

import dataclasses
import io
from pathlib import Path

import numpy as np
import pytest
from pi import Pi
from PIL import Image

import bittrue as bt
from bittrue.host.legs import software_legs
from bittrue.host.reports.page.rendering import page_of
from support import texts
from support.blocks import Mixed, computing
from support.browser import chromium

SPIKE = 777_777


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page, which must raise no error and ask for nothing but itself."""
    troubles, page = [], browser.new_page()
    page.on("pageerror", troubles.append)
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on("request", lambda request: request.url.endswith("/shown.html") or troubles.append(request.url))

    def opened(html, width=1100):
        (tmp_path / "shown.html").write_text(html if isinstance(html, str) else page_of(html, html._plot_data))
        page.set_viewport_size({"width": width, "height": 900})
        page.goto((tmp_path / "shown.html").as_uri())
        return page

    yield opened
    page.close()
    assert troubles == []


def extent(page, port, chart=0):
    label = page.locator(f"figure[data-port={port}] canvas").nth(chart).get_attribute("aria-label")
    return [float(number) for number in label.rpartition("from ")[2].split(" to ")]


def drag(page, canvas, start, stop):
    box = canvas.bounding_box()
    page.mouse.move(box["x"] + start, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + stop, box["y"] + 50)
    page.mouse.up()


def test_a_passing_run(show):
    report = bt.hil(Pi(), "random", loadable=True, atol=1e-3, format={"setpoint": "float", "measured": "float"})
    page = show(report)
    text = page.inner_text("body")
    assert text.startswith("OK Pi")
    cycles = report._plot_data.traced.design.cycles
    for words in ("virtual board (simulated", "retries", f"{cycles}\ncycles a step", "binary32 would meet", "SHA-256"):
        assert words in text
    assert page.inner_text("#command") == report.repeat["command"]
    assert page.locator("figure[data-port=command] .legend button").all_inner_texts() == [
        "reference, python, st",
        "fpga",
    ]
    commands = report.traces["reference"]["command"]
    assert extent(page, "command") == pytest.approx([commands.min(), commands.max()], abs=1e-6)
    assert 0.4 < max(map(abs, extent(page, "command", 1))) <= 0.5

    pixels_a_sample = (page.locator("canvas").first.bounding_box()["width"] - 72) / 59
    drag(page, page.locator("canvas").first, 62 + 20.5 * pixels_a_sample, 62 + 32.5 * pixels_a_sample)
    assert page.inner_text("#range") == "samples 21 to 32"
    page.locator("canvas").first.dblclick()
    assert page.inner_text("#range") == "samples 0 to 59"


def test_a_failing_run_leads_to_its_first_mismatch(show, monkeypatch):
    original = software_legs.Python.source
    monkeypatch.setattr(software_legs.Python, "source", lambda module: original(module).replace("2.0 *", "2.5 *"))
    stimulus = {"setpoint": "step:amplitude=100,start=30", "measured": 0}
    page = show(bt.hil(Pi(), stimulus, steps=500, loadable=True), width=360)
    assert page.inner_text("h1") == "NOT OK Pi"
    assert "self.command = self.kp * error + self.integral" in page.inner_text(".finding")
    assert {"▼ saturated", "✕ differs from the model"} < set(page.locator(".legend > *").all_inner_texts())
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.click(".finding button")
    assert page.inner_text("#range") == "samples 275 to 325"


def spike_is_shown(page):
    assert extent(page, "y")[1] == 5
    canvas = page.locator("figure[data-port=y] canvas").first
    pixels = np.asarray(Image.open(io.BytesIO(canvas.screenshot())).convert("RGB")).astype(int)
    drawn = np.flatnonzero((np.ptp(pixels[40:80], axis=2) > 40).all(axis=0))
    assert drawn.mean() == pytest.approx(62 + SPIKE / 1e6 * (pixels.shape[1] - 72), abs=2)
    canvas.hover(position={"x": drawn.mean(), "y": 25})
    assert page.inner_text("figure[data-port=y] .readout").startswith(f"y at sample {SPIKE:,}")


def with_a_spike():
    values = np.sin(np.arange(1_000_000) / 3e4) + np.random.default_rng(0).normal(0, 0.01, 1_000_000)
    values[SPIKE] = 5
    return values


@pytest.mark.parametrize("legs_with_it", [("reference", "python"), ("python",)])
@pytest.mark.full
def test_a_spike_in_a_million_samples(show, legs_with_it):
    report, spiked = bt.verify(computing(lambda a: a, ()), on="python"), with_a_spike()[:, None]
    smooth = np.where(spiked == 5, 0, spiked)
    legs = {name: spiked if name in legs_with_it else smooth for name in report.legs}
    plot_data = dataclasses.replace(report._plot_data, given=smooth, model=legs["reference"], legs=legs)
    html = page_of(dataclasses.replace(report, steps=len(spiked)), plot_data)
    assert len(html) < 2e6
    spike_is_shown(show(html))


@pytest.mark.slow
@pytest.mark.full
def test_a_spike_in_a_real_run_of_a_million_samples(show):
    spike_is_shown(show(bt.verify(computing(lambda a: a, ()), {"a": with_a_spike()}, on="python")))


@pytest.mark.full
def test_arrays_probes_and_values_that_are_no_numbers(show):
    class Odd(Mixed):
        wide = bt.Output()
        inner = bt.Probe(unit="A")

        def step(self):
            super().step()
            self.inner = 1e308 * self.gain
            self.wide = bt.array([*[0.0] * 99, bt.log(self.gain)])

    for steps in (1, 20):
        page = show(bt.verify(Odd(), on="python", steps=steps))
        page.locator("figure[data-port=inner] canvas").hover()
    assert "probe · A" in page.inner_text("figure[data-port=inner] figcaption")
    options = page.locator("figure[data-port=wide] option").all_inner_texts()
    assert (options[0], options[-1]) == ("64 of 100 elements", "wide[99] !")
    page.select_option("figure[data-port=wide] select", "wide[3]")
    assert extent(page, "wide") == [0, 0]


def test_users_text_stays_text(show, cli):
    Path(texts.FILE).write_text(texts.SOURCE)
    cli("verify", texts.FILE, "--on", "python", "--out", "r")
    page = show(Path("r/report.html").read_text())
    page.locator("canvas").first.hover()
    assert (page.title(), page.locator("img, i, b").count(), page.locator("script").count()) == ("NOT OK: Texts", 0, 2)
    for place in ("header", "#findings", "figcaption", ".readout", "#comparisons", "#formats", "#repeat"):
        assert texts.SCRIPT in page.locator(place).first.inner_text(), place
    assert "{{ 7 * 7 }}" in page.inner_text("header")


@pytest.mark.full
def test_two_reports_in_a_notebook(show):
    reports = [bt.verify(block, on="python") for block in (Pi(), bt.Atmosphere())]
    page = show('<meta charset="utf-8">' + "".join(report._repr_html_() for report in reports))
    assert page.locator("p").first.inner_text().startswith("Pi: ok: exact")
    assert [frame.inner_text("h1") for frame in page.frames[1:]] == ["OK Pi", "OK Atmosphere"]
    assert extent(page.frames[2], "temperature")[1] > 288


def test_it_overlays_signals_of_one_unit_with_limits_and_a_recording(show):
    class Lag(bt.Block):
        r, y, heat = bt.Input(unit="m"), bt.Output(unit="m"), bt.Output(unit="W")

        def step(self):
            self.y, self.heat = 0.5 * self.r, self.r * self.r
            bt.require(abs(self.y - self.r) < 1.25, "<b>near</b>", when=self.t > 0.15)

    t = np.arange(5) * 0.1
    options = {"require": ["y < 1.25", "heat < 1e6"], "expected": {"t": t, "heat": [0, 1, 4, 1, -2]}, "expect_tol": 0.5}
    page = show(bt.verify(Lag(), {"t": t, "r": [0, 1, 2, 1, 0]}, on="python", **options))
    assert page.locator("figure.overlay figcaption").all_text_contents() == ["Signals in myr"]
    assert extent(page, "y") == [-1.25, 3.25]  # r - 1.25 and r + 1.25
    assert extent(page, "heat") == [-2.5, 4.5]  # the band, and not the limit far above
    page.locator("figure[data-port=y] button", has_text="limit").click()
    assert extent(page, "y") == [0, 1]
    page.locator("figure.overlay canvas").hover()
    assert page.locator("figure.overlay .readout").text_content() == "sample 2, 0.2 s\ny: 1\nr: 2"
    assert "<b>near</b>" in page.locator("#requirements").text_content()
    assert "Not met" in page.locator("header").text_content()
