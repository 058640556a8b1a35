"""Times the panels with 100,000 stored requests and a 5,000-file graph. It is not part of the suite.

PYTHONPATH=e2e python web/tests/measure.py
"""

import http.client
import json
import random
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import expect, sync_playwright
from support import Site, Tab, launch

from harness import referee

REQUESTS, SESSIONS, FILES = 100_000, 1000, 5000
USAGE = {"prompt_tokens": 9000, "prompt_cache_hit_tokens": 8000, "completion_tokens": 5}
REPLY = json.dumps({"choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}], "usage": USAGE})
WATCH_FRAMES = """window.gaps = [];
let last;
requestAnimationFrame(function next(now) { if (last) gaps.push(now - last); last = now; requestAnimationFrame(next); });"""


class Canned(referee.Handler):
    def do_POST(self):
        self.read_body()
        self.send(200, "application/json", REPLY)


def send(site, numbers):
    """Half of all requests go to the session `long`."""
    connection = http.client.HTTPConnection(site.url.removeprefix("http://"))
    for number in numbers:
        body = {"model": "deepseek-v4-pro", "messages": [{"role": "user", "content": f"Task {number}"}]}
        session = "long" if number % 2 else f"s{number // 2 % SESSIONS}"
        connection.request("POST", "/to/deepseek/chat/completions", json.dumps(body), {"x-session-id": session})
        connection.getresponse().read()


def modules():
    """One flat directory, which cannot be grouped, with three imports in each file."""
    chance = random.Random(0)
    imports = (chance.sample(range(FILES), 3) for _ in range(FILES))
    return {f"m{n}.ts": "".join(f'import "./m{other}";\n' for other in others) for n, others in enumerate(imports)}


def timed(tab, name, action, shown):
    tab.page.evaluate("window.gaps = []")
    start = time.perf_counter()
    action()
    shown.wait_for()
    elapsed = time.perf_counter() - start
    tab.page.wait_for_timeout(1000)
    gaps = tab.page.evaluate("gaps")
    frames = (
        f"median {statistics.median(gaps):3.0f}, 95% {statistics.quantiles(gaps, n=20)[-1]:3.0f}, most {max(gaps):4.0f}"
    )
    print(f"{name:36} {elapsed:5.2f} s   ms between frames: {frames}", flush=True)


def measure(site, tab):
    page = tab.page
    page.add_init_script(WATCH_FRAMES)
    tab.open()
    timed(tab, "overview", lambda: tab.open(range="month"), page.get_by_role("img", name="Input tokens"))
    timed(tab, "session", lambda: tab.open(view="session", session="long"), page.get_by_text("Duration"))
    older = page.get_by_role("button", name="Load older requests", disabled=False)
    for _ in range(8):
        older.click()
    timed(tab, "its tenth page", older.click, page.get_by_role("button", name="100", exact=True))

    def live():
        with ThreadPoolExecutor() as pool:
            for number in range(50):
                pool.submit(send, site, [2 * (REQUESTS + number) + 1])
                page.wait_for_timeout(100)

    timed(tab, "those, under 10 requests a second", live, older)
    graph = page.get_by_role("application")
    timed(tab, "graph", lambda: tab.open(view="sessions", relations="dependencies"), graph)

    def pan():
        graph.hover()
        page.mouse.down()
        page.mouse.move(1000, 300, steps=120)
        page.mouse.up()

    timed(tab, "panning it", pan, graph)
    timed(tab, "file list", lambda: tab.open(view="sessions", work="files"), page.get_by_role("link", name="m0.ts"))


def main():
    upstream = ThreadingHTTPServer(("127.0.0.1", 0), Canned)
    upstream.url, upstream.referee = f"http://127.0.0.1:{upstream.server_port}", None
    threading.Thread(target=upstream.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as home, Site(upstream, Path(home)) as site, sync_playwright() as playwright:
        site.write(modules())
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda first: send(site, range(first, REQUESTS, 4)), range(4)))
        tab = Tab(launch(playwright), site)
        tab.open(range="day")
        expect(tab.page.get_by_role("group", name="Spend")).to_contain_text(f"{REQUESTS:,}", timeout=120_000)
        measure(site, tab)
        assert tab.incidents == []


if __name__ == "__main__":
    main()
