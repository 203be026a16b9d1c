"""What the tests in Chromium share."""

import re
import tarfile

from browser import requested, start_browser
from processes import wait_for
from served import Served, contents

MARKUP = "</script><img src=x onerror=alert(1)><!--{nonce}"
ENTER, ESCAPE, TAB, DOWN = "\ue007", "\ue00c", "\ue004", "\ue015"


class Page(Served):
    def setUp(self):
        super().setUp()
        self.browser = start_browser(self.root)
        self.addCleanup(self.browser.quit)

    def open_dashboard_of(self, head):
        head.says("dashboard is at")
        self.address = re.search(r"http://\S+", head.err)[0]
        self.browser.get(self.address)

    def export(self):
        file = self.root / "report.html"
        self.ratchet("results", self.dir, "--format", "html", "--out", file)
        return file.as_uri()

    def js(self, expression, *arguments):
        return self.browser.execute_script(f"return {expression}", *arguments)

    def texts(self, selector):
        return self.js(
            "[...document.querySelectorAll(arguments[0])].map((node) => node.textContent)", selector
        )

    def find(self, selector):
        return wait_for(lambda: self.browser.find_elements("css selector", selector), selector)[0]

    def click(self, text, selector="a, button"):
        self.shows(text, selector)
        nodes = "[...document.querySelectorAll(arguments[0])]"
        self.js(f"{nodes}.find((node) => node.textContent.includes(arguments[1]))", selector, text).click()

    def mouse(self):
        from selenium.webdriver import ActionChains

        return ActionChains(self.browser, duration=0)

    def shows(self, text, selector="main"):
        wait_for(lambda: any(text in found for found in self.texts(selector)), f"`{text}` in {selector}")

    def lists(self, selector, texts):
        wait_for(lambda: self.texts(selector) == texts, f"{texts} in {selector}")

    def go(self, fragment, ready):
        self.js("location.hash = arguments[0]", fragment)
        self.find(ready)

    def rows_become(self, trials, table="Trials"):
        self.lists(f"table[aria-label={table}] td:nth-child(2) a", [str(trial) for trial in trials])

    def chart(self, panel, expression, index=0):
        """None until the panel has drawn its chart."""
        canvas = f"document.querySelectorAll(`[aria-label='${{arguments[0]}}'] canvas`)[{index}]"
        return self.js(f"{canvas} && Chart.getChart({canvas})?.{expression}", panel)

    def curves(self, index=0, axis="y"):
        points = f"data.datasets.map(({{data}}) => data.map((point) => point.{axis}))"
        return self.chart("Learning curves", points, index) or []

    def assert_downloads_as_best(self, button, *words):
        """The button gives what `best --out` does with these flags."""
        folder = self.root / f"download-{len(self.commands)}"
        behaviour = {"behavior": "allow", "downloadPath": str(folder)}
        self.browser.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)
        self.click(button, "button")
        self.best("--out", folder / "expected", *words)
        (file,) = wait_for(lambda: list(folder.glob("*.tar")), "the download")
        with tarfile.open(file) as archive:
            archive.extractall(folder)
        self.assertEqual(contents(folder / file.stem), contents(folder / "expected"))
        self.assertGreater(len(contents(folder / "expected")), 1)

    def assert_clean(self, origin=None):
        origin = origin or self.address.split("?")[0]
        self.assertEqual(self.browser.get_log("browser"), [])
        self.assertEqual(self.texts("img") + [self.texts("#problem")[0]], [""])
        addresses = {url for url in requested(self.browser) if not url.startswith("data:")}
        self.assertTrue(addresses and all(url.startswith(origin) for url in addresses), addresses)
