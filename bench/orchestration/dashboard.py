"""Times the dashboard on 10,000 trials with a million results. It needs Chromium and Selenium."""

import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

from runs import RATCHET, experiment, peak_mib

sys.path.append(str(Path(__file__).parents[2] / "tests/dashboard"))
from browser import start_browser  # noqa: E402

REPEATS = 5
ROUTES = [
    "summary?",
    "trials?sort=rank&page=100&",
    "importance?",
    "curves?metrics.0=score&",
    "progress?",
    "timeline?",
    "trial?trial=5000&",
]
# A view's address, and what it has once it is drawn.
VIEWS = {
    "": "document.querySelector('.lanes rect') && Object.keys(Chart.instances).length == 2",
    "view=trials": "document.querySelector('td')",
    "view=compare&chosen=1,2,3,4,5,6,7,8,9,10": "Object.keys(Chart.instances).length == 1",
    "view=parameters": "document.querySelector('.importance b')",
    "view=timeline": "document.querySelector('.lanes rect')",
}
UNTIL_PAINTED = """const done = arguments[0];
const look = () => requestAnimationFrame(() => (%s) ? setTimeout(() => done(performance.now())) : look());
look();"""


def time_routes(address: str) -> None:
    for route in ROUTES:
        times = []
        for _ in range(REPEATS):
            start = time.monotonic()
            size = len(build_opener(ProxyHandler({})).open(address.replace("?", route)).read())
            times.append(time.monotonic() - start)
        print(f"/{route.split('?')[0]}: {1000 * statistics.median(times):.0f} ms, {size / 1000:.0f} kB")


def time_views(browser: Any, address: str) -> None:
    for view, drawn in VIEWS.items():
        times = []
        for _ in range(REPEATS):
            browser.get("about:blank")
            browser.get(f"{address}#{view}")
            times.append(browser.execute_async_script(UNTIL_PAINTED % drawn))
        print(f"#{view}: drawn after {statistics.median(times):.0f} ms")


def main() -> None:
    space = {f"x{i}": {"type": "float", "low": -3, "high": 3} for i in range(4)}
    with experiment(
        space | {"steps": 100, "ledger": ""}, num_samples=10_000, checkpoint={"every": "never"}
    ) as run:
        run.start("--workers", "2")
        run.wait()
        server = subprocess.Popen([RATCHET, "dashboard", str(run.dir)], stdout=subprocess.PIPE, text=True)
        try:
            assert server.stdout is not None
            address = server.stdout.readline().strip()
            time_routes(address)
            with start_browser(run.dir.parent) as browser:
                time_views(browser, address)
            print(f"the server's peak memory: {peak_mib(server.pid):.0f} MiB")
        finally:
            server.kill()
            server.wait()
        file = run.dir / "results.html"
        start = time.monotonic()
        subprocess.run([RATCHET, "results", str(run.dir), "--format", "html", "--out", str(file)], check=True)
        print(f"the exported file: {time.monotonic() - start:.1f} s, {file.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
