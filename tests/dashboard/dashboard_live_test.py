"""The dashboard of a run or a queue that is under way, in real Chromium."""

import json
import re
import signal
import time

from harness import X, main
from page import ENTER, MARKUP, Page
from processes import wait_for


class Live(Page):
    def test_a_run_with_kills_is_shown_as_it_goes(self):
        scheduler = {"type": "asha", "grace_period": 10, "reduction_factor": 2}
        self.write(steps=12, space=X | {"step_ms": 20}, scheduler=scheduler, checkpoint={"every": 4})
        slow, first = self.probe.cue("hold", step=1), self.probe.cue("hold", step=7)
        second, last = self.probe.cue("await_notice", step=9), self.probe.cue("hold", step=12)
        head = self.start_head("--dashboard")
        slow.reached()
        self.open_dashboard_of(head)
        self.shows("1\u00a0running", ".card")
        slow.remove()

        first.reached()
        self.wait_for_trial(iteration=6, checkpoint_iteration=4)
        wait_for(lambda: [len(curve) for curve in self.curves()] == [6], "six points")
        lost = sum(result["metrics"]["time_this_iter_s"] for result in self.results()[4:])
        self.ratchet("kill-random-node", self.dir, "--hard")
        first.remove()
        second.reached()
        self.ratchet("kill-random-node", self.dir)
        second.remove()
        last.reached()
        wait_for(lambda: self.curves() == [[r["metrics"]["loss"] for r in self.results()]], "one history")
        kinds = ".mark.kill", ".mark.notice", ".mark.restore", ".lost"
        wait_for(lambda: [len(self.texts(f".lanes {kind}")) for kind in kinds] == [1, 1, 2, 1], "the marks")
        wait_for(lambda: self.chart("Learning curves", "options.plugins.marks.lines[0].at") == 10, "a rung")
        self.check_costs(lost)

        self.go("view=workers", "table[aria-label=Workers] td")
        self.lists("table[aria-label=Workers] .badge", ["active", "gone", "gone"])
        self.go("view=trial&trial=0", "[aria-label=Attempts] td")
        self.assertEqual(self.texts("[aria-label=Attempts] .badge"), ["worker lost", "notice", "running"])
        self.check_that_a_selection_stays()
        self.check_that_a_click_outlasts_updates()
        self.assert_clean()

        exported = self.export()
        # The run ends while its tab is hidden, and so asks for nothing.
        self.js("Object.defineProperty(document, 'hidden', {value: true}) && null")
        last.remove()
        head.wait()
        self.assertEqual(self.texts("#title .badge, main .trial .badge"), ["finished", "completed"])
        self.browser.get(exported)
        self.shows("before the experiment had ended", "#exported")
        self.shows(time.strftime("%Y"), "#exported")

    def check_costs(self, lost):
        """The first step was slow, so a mean pace would give far more."""
        cost = self.status()["cost"]
        self.assertAlmostEqual(cost["seconds_repeated"], lost)
        self.assertEqual(self.ask("/summary")["lost_seconds"], cost["seconds_repeated"])
        self.assertAlmostEqual(self.ask("/trial", trial=0)["attempts"][0]["lost_seconds"], lost)
        self.go("view=timeline", "[aria-label=Interruptions] td")
        self.shows("without checkpoints15 steps", ".card")
        amount, unit = re.search(r"Work lost2 steps ([\d.]+)(m?s)", self.texts(".cards")[0]).groups()
        self.assertAlmostEqual(float(amount) / (1000 if unit == "ms" else 1), lost, delta=0.05 * lost)
        self.assertEqual(self.texts("[aria-label=Interruptions] .badge"), ["worker lost", "notice"])

    def log(self, text, shown):
        with open(self.dir / "trials/0/log.txt", "a") as log:
            log.write(text)
        self.shows(shown, ".log")

    def check_that_a_selection_stays(self):
        self.log("10%\r\x1b[1m100%\x1b[0m\n", "100%\n")
        text = "document.querySelector('.log').firstChild"
        self.js(f"getSelection().setBaseAndExtent({text}, {text}.length - 5, {text}, {text}.length - 1)")
        self.log("more\n", "more")
        self.assertEqual(self.js("String(getSelection())"), "100%")

    def check_that_a_click_outlasts_updates(self):
        """The bar of a running attempt grows with every update."""
        self.go("view=timeline", ".lanes a")
        bar = self.js("[...document.querySelectorAll('.lanes a .bar')].at(-1)")
        self.mouse().click_and_hold(bar).perform()
        timelines = "performance.getEntriesByType('resource').filter(({name}) => name.includes('/timeline'))"
        self.js("performance.clearResourceTimings()")
        wait_for(lambda: self.js(f"{timelines}.length") > 0, "an update")
        self.mouse().release().perform()
        self.shows("Trial 0", ".trial")

    def test_a_queue_keeps_its_words_and_its_address(self):
        folder = self.root / "head"
        head = self.start("head", "--dir", folder, "--workers", 1, "--dashboard")
        self.open_dashboard_of(head)
        self.shows("Nothing has been submitted")
        head.says("add work with")
        self.file.write_text(json.dumps({"name": "job", "run": "echo from the job", "tags": [MARKUP[:20]]}))
        self.ratchet("submit", self.file, "--head", folder, "--wait")
        self.shows("finished", "td")
        self.shows(MARKUP[:20], ".tag")
        self.find("td a").send_keys(ENTER)
        self.shows("from the job", ".log")
        self.find(".lanes a")
        self.assertEqual(self.texts("nav a"), ["Overview", "Timeline", "Workers", "History"])
        self.assertNotRegex(self.js("document.body.innerText"), "Lowest|Learning|undefined|NaN|null")

        for name in ("first", "second"):
            self.file.write_text(json.dumps({"name": name, "run": "exec sleep 600"}))
            self.ratchet("submit", self.file, "--head", folder)
        self.go("experiment=second", "#title .waiting")
        self.assert_clean()
        head.signal(signal.SIGKILL)
        self.shows("no longer answers", "#problem")
        self.lists("#title .badge", ["disconnected"])

        self.start("head", "--dir", folder, "--workers", 1, "--dashboard").says("add work with")
        self.ratchet("cancel", folder, "second")
        self.lists("#title .badge", ["cancelled"])
        self.go("", "table[aria-label=Queue]")
        self.lists("td .badge", ["finished", "running", "cancelled"])


if __name__ == "__main__":
    main()
