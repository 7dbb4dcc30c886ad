"""The page that `watch` serves."""

import json
import shutil
import signal
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from hillclimb import Search
from plugins.web.browsing import MARKUP, dots, expect_open, figure, press, type_id, watching, zoom
from support import hillclimb, wait_until


@pytest.mark.long
def test_watch_follows_a_search_and_leaves_the_reader_where_they_were(visit):
    with Search(run_dir="run") as search, watching("run") as (url, _):
        page = visit(url=url)
        expect_open(page, "No candidate yet")
        search.tell(search.ask(), "first", 1.0)
        step = search.ask()
        expect(page.locator("#inspector pre")).to_have_text("first")
        type_id(page, "c002")
        search.tell(step, MARKUP, 0.5)
        search.tell(search.ask(), "third", 3.0)
        expect(page.locator("#summary dd").first).to_have_text("3c003")
        expect(page.locator("#inspector pre")).to_have_text(MARKUP)
        expect(page.locator("#progress .point")).to_have_count(4)  # with the star


def test_watch_serves_only_its_page_and_only_to_this_machine(run):
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    with watching(run) as (url, server):
        port = urlsplit(url).port

        def status(path, host=f"localhost:{port}", method="GET"):
            connection = HTTPConnection("127.0.0.1", port)
            connection.request(method, path, headers={"Host": host})
            return connection.getresponse().status

        (listener,) = psutil.Process(server.pid).net_connections()
        assert listener.laddr.ip == "127.0.0.1"
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/data")
        texts = f"/text/{json.load(connection.getresponse())['texts']}"
        assert [status(path) for path in ("/", "/data", f"{texts}/0")] == [200] * 3
        others = ("/journal.jsonl", "/../run/journal.jsonl", "/attempts/")
        others += (f"{texts}/999", f"{texts}/-1", "/text/of-another-server/0")
        assert {status(path) for path in others} == {404}
        hosts = ("other.example", f"localhost.example:{port}", "")
        assert {status(path, host) for path in ("/", "/data") for host in hosts} == {403}
        assert status("/data", method="POST") == 501
        assert "--port" in hillclimb("watch", run, "--port", port, status=2).stderr
    assert before == {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}


@pytest.mark.long
def test_updates_keep_the_zoom_and_the_selected_text(monkeypatch, visit):
    seconds = 0
    monkeypatch.setattr("hillclimb.recorder.monotonic", lambda: seconds)
    with Search(higher_is_better=False, run_dir="run") as search, watching("run") as (url, _):
        for score in (5, 4, 3, 2):
            seconds += 40
            search.tell(search.ask(), f"score = {score}", score)
        page = visit(url=url)
        press(page, "#progress", "Time")
        expect(page.locator("#progress .xtitle")).to_have_text("Time (s)")
        zoom(page, "#progress", (60, 4.5), (140, 2.5))
        chart = page.locator("#progress .plot")
        view = "n => ['xaxis', 'yaxis'].map(a => [n.layout[a].range, n.layout[a].title.text])"
        before = chart.evaluate(view)
        page.locator("#inspector pre").select_text()
        selected = page.evaluate("String(getSelection())")
        assert "score = 2" in selected

        seconds = 400
        for score in (1e6, 1):
            search.tell(search.ask(), f"score = {score}", score)
        expect(figure(page, "Best")).to_have_text("1c006")
        wait_until(lambda: "c006" in dots(page, "#tree"))
        assert chart.evaluate(view) == before
        assert page.evaluate("String(getSelection())") == selected
        expect(page.locator("#live")).to_contain_text("except selected text")

        page.evaluate("getSelection().empty()")
        expect_open(page, "c006")
        press(page, "#progress", "Zoom out")
        expect(page.locator("#progress .xtitle")).to_have_text("Time (min)")


@pytest.mark.long
def test_the_page_admits_an_outage_and_recovers_from_it_by_itself(visit):
    with Search(run_dir="run") as search:
        search.add("", 0)
        search.add("given", 1)
        search.add("better", 2)
        with watching("run") as (url, server):
            page = visit(url=url)
            state, live = page.locator("#summary .state"), page.locator("#live")
            expect(state).to_contain_text("Running")
            server.send_signal(signal.SIGSTOP)
            expect(page.locator("#outage")).to_contain_text("not answering")
            expect(state).to_contain_text("Was running")
            server.send_signal(signal.SIGCONT)
            expect(live).to_have_text("● live")
        expect(page.locator("#outage")).to_contain_text("has stopped")
        expect(live).to_have_text("Not live")
        type_id(page, "c001")
        press(page, "#inspector", "Code")
        press(page, "#candidates", "Newest")
        expect(page.locator("#inspector")).to_contain_text("once hillclimb watch answers")
    with watching("run") as (again, _):
        assert again == url
        expect(page.locator("#inspector pre")).to_have_text("given")

        shutil.rmtree("run")
        expect(page.locator("#outage")).to_contain_text("is not a run")
        with Search(run_dir="run") as search:
            search.add("", 0)
            search.add("another", 7)
            expect(figure(page, "Best")).to_have_text("7c001")
            expect(page.locator("#inspector pre")).to_have_text("another")
            expect(live).to_have_text("● live")
