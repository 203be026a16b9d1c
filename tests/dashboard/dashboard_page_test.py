"""The dashboard in real Chromium."""

import json
import re

from browser import emulate, requested, start_browser
from harness import X, main
from processes import wait_for
from served import Served

MARKUP = "</script><img src=x onerror=alert(1)><!--{nonce}"
ENTER, ESCAPE, TAB, DOWN = "\ue007", "\ue00c", "\ue004", "\ue015"


class Page(Served):
    def setUp(self):
        super().setUp()
        self.browser = start_browser(self.root)
        self.addCleanup(self.browser.quit)

    def js(self, expression, *arguments):
        return self.browser.execute_script(f"return {expression}", *arguments)

    def texts(self, selector):
        return self.js(
            "[...document.querySelectorAll(arguments[0])].map((node) => node.textContent)", selector
        )

    def find(self, selector):
        return wait_for(lambda: self.browser.find_elements("css selector", selector), selector)[0]

    def shows(self, text, selector="body"):
        wait_for(lambda: any(text in found for found in self.texts(selector)), f"`{text}` in {selector}")

    def go(self, fragment, ready):
        self.js("location.hash = arguments[0]", fragment)
        self.find(ready)

    def rows_become(self, trials):
        def rows():
            return [int(text) for text in self.texts("[aria-label=Trials] td:first-child a")]

        wait_for(lambda: rows() == trials, f"the table to list {trials}")

    def chart(self, panel, expression):
        """None until the panel has drawn its chart."""
        canvas = "document.querySelector(`[aria-label='${arguments[0]}'] canvas`)"
        return self.js(f"{canvas} && Chart.getChart({canvas})?.{expression}", panel)

    def curves(self):
        return self.chart("Learning curves", "data.datasets.map(({data}) => data.map(({y}) => y))") or []

    def assert_clean(self, origin):
        self.assertEqual(self.browser.get_log("browser"), [])
        self.assertEqual(self.texts("img") + [self.texts("#problem")[0]], [""])
        addresses = {url for url in requested(self.browser) if not url.startswith("data:")}
        self.assertTrue(addresses and all(url.startswith(origin) for url in addresses), addresses)

    def test_several_folders_are_compared(self):
        other = self.root / "other"
        self.write(space=X, num_samples=2, name="<b>first")
        self.run_head()
        self.write(space=X, num_samples=3)
        self.ratchet("run", self.file, "--dir", other)
        self.serve(self.dir, other)
        self.browser.get(self.address)
        self.shows("<b>first", "[aria-label=Experiments] a")
        self.shows(json.dumps(self.best()["config"]["x"])[:8], "[aria-label=Experiments]")
        self.go("experiment=1&view=trials", "[aria-label=Trials] td")
        self.assertEqual(len(self.texts("[aria-label=Trials] td:first-child a")), 3)
        self.assert_clean(self.address.split("?")[0])

    def test_a_run_with_kills_is_shown_as_it_goes(self):
        scheduler = {"type": "asha", "grace_period": 10, "reduction_factor": 2}
        self.write(steps=12, space=X, scheduler=scheduler, checkpoint={"every": 4})
        first, second = self.probe.cue("hold", step=7), self.probe.cue("await_notice", step=9)
        last = self.probe.cue("hold", step=12)
        head = self.start_head("--dashboard")
        head.says("dashboard is at")
        self.address = re.search(r"http://\S+", head.err)[0]
        self.browser.get(self.address)

        first.reached()
        self.wait_for_trial(iteration=6, checkpoint_iteration=4)
        wait_for(lambda: [len(curve) for curve in self.curves()] == [6], "six points")
        self.ratchet("kill-random-node", self.dir, "--hard")
        first.remove()
        second.reached()
        self.ratchet("kill-random-node", self.dir)
        second.remove()
        last.reached()
        wait_for(lambda: self.curves() == [[r["metrics"]["loss"] for r in self.results()]], "one history")
        self.shows("Work lost2 steps", ".card")
        self.shows("without checkpoints15 steps", ".card")
        kinds = ".mark.kill", ".mark.notice", ".mark.restore", ".lost"
        wait_for(lambda: [len(self.texts(f".lanes {kind}")) for kind in kinds] == [1, 1, 2, 1], "the marks")
        wait_for(lambda: self.chart("Learning curves", "options.plugins.rungs.at[0]") == 10, "a rung")

        self.go("view=timeline", "[aria-label=Interruptions] td")
        self.assertEqual(self.texts("[aria-label=Interruptions] .badge"), ["worker lost", "notice"])
        self.go("view=trial&trial=0", "[aria-label=Attempts] td")
        self.assertEqual(self.texts("[aria-label=Attempts] .badge"), ["worker lost", "notice", "running"])
        with open(self.dir / "trials/0/log.txt", "a") as log:
            log.write("10%\r\x1b[1m100%\x1b[0m\n")
        self.shows("100%\n", ".log")
        self.assertIn("/checkpoint?token=", self.find("a.button").get_attribute("href"))
        self.assert_clean(self.address.split("?")[0])

        last.remove()
        head.wait()
        self.shows("no longer answers", "#problem")

    def test_exploring_works_served_and_exported(self):
        space = X | {"idle": X["x"], MARKUP: {"type": "choice", "values": [MARKUP, "b"]}}
        step = f"print({MARKUP!r}); assert self.trial_id() != 5, {MARKUP!r}; "
        step += f"return {{'loss': config['x'] + 1 / i, {MARKUP!r}: -i}}"
        self.write_python(step, steps=3, num_samples=40, space=space, max_failures=0, description=MARKUP)
        self.run_head()
        self.serve()
        self.browser.get(self.address)
        self.explore()
        self.assert_clean(self.address.split("?")[0])

        file = self.root / "report.html"
        self.ratchet("results", self.dir, "--format", "html", "--out", file)
        self.browser.get(file.as_uri())
        self.server.kill()
        requested(self.browser)
        self.browser.refresh()
        self.explore()
        self.assert_clean(file.as_uri())

    def explore(self):
        trials = sorted((t for t in self.status()["trials"] if t["id"] != 5), key=lambda t: t["value"])
        best_first = [trial["id"] for trial in trials]
        self.shows(MARKUP, ".cards")
        self.find("select option + option")
        self.find("select").send_keys(DOWN)
        wait_for(lambda: [-1, -2, -3] in self.curves(), "the other metric")
        self.find("[aria-label='Best over time'] input").send_keys(" ")
        wait_for(lambda: self.chart("Best over time", "scales.y.type") == "logarithmic", "a log scale")
        self.find(".lanes a")
        self.find("[aria-label='Zoom in']").send_keys(ENTER)
        wait_for(lambda: 0 < len(self.texts(".lanes a")) < 40, "fewer attempts")

        self.find("nav a").send_keys(TAB, ENTER)
        self.rows_become(best_first + [5])
        self.find("th button").send_keys(ENTER, ENTER)
        self.rows_become(list(range(39, -1, -1)))
        self.find("[aria-label=Filter]").send_keys("x < 0.5 completed")
        self.rows_become(sorted((t["id"] for t in trials if t["config"]["x"] < 0.5), reverse=True))

        self.go("view=parameters", ".importance b")
        self.brush(trials)
        shares = [float(text[:-1]) for text in self.texts(".importance b")]
        self.assertEqual(self.texts(".scatter h3")[0], "x")
        self.assertTrue(shares[0] > 90 and max(shares[1:]) < 30, shares)

        self.go("view=trial&trial=5", "dl")
        for selector in (".log", "dl", ".notice.failed"):
            self.shows(MARKUP, selector)

        emulate(self.browser, width=360, scheme="dark")
        for view, ready in [("parameters", ".scatter"), ("timeline", ".lanes a"), ("", ".legend a")]:
            self.go(f"view={view}", ready)
            wait_for(lambda: self.js("document.documentElement.scrollWidth") <= 360, f"`{view}` to fit")
        self.assertEqual(self.js("getComputedStyle(document.body).backgroundColor"), "rgb(14, 17, 23)")
        emulate(self.browser)

    def brush(self, trials):
        """Chooses the lower half of the first axis by keyboard, and then its upper half by mouse."""
        from selenium.webdriver import ActionChains

        listed = trials + [self.trial(5)]
        middle = (trials[0]["config"]["x"] + trials[-1]["config"]["x"]) / 2
        self.find("[aria-label='Highest x']").send_keys(DOWN * 10)
        self.rows_become([t["id"] for t in listed if t["config"]["x"] <= middle])
        ActionChains(self.browser).send_keys(ESCAPE).perform()
        self.rows_become([t["id"] for t in listed])
        mouse = ActionChains(self.browser).click_and_hold(self.find(".grip"))
        mouse.move_by_offset(0, -138).release().perform()
        self.rows_become([t["id"] for t in listed if t["config"]["x"] >= middle])

    def test_a_queue_leads_to_its_job(self):
        folder = self.root / "head"
        self.start("head", "--dir", folder, "--workers", 1).says("add work with")
        self.serve(folder)
        self.browser.get(self.address)
        self.shows("Nothing has been submitted", "main")
        self.file.write_text(json.dumps({"name": "job", "run": "echo from the job", "tags": [MARKUP[:20]]}))
        self.ratchet("submit", self.file, "--head", folder, "--wait")
        self.shows("finished", "td")
        self.shows(MARKUP[:20], ".tag")
        self.find("td a").send_keys(ENTER)
        self.shows("from the job", ".log")
        self.find(".lanes a")
        self.assertEqual(self.texts("nav a"), ["Overview", "Timeline"])
        self.assertNotRegex(self.js("document.body.innerText"), "Best|Learning|undefined|NaN|null")
        self.assert_clean(self.address.split("?")[0])


if __name__ == "__main__":
    main()
