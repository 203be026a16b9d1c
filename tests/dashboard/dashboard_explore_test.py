"""Exploring experiments that have ended, served and exported, in real Chromium."""

import json
import math
from urllib.parse import urlencode

from browser import emulate, requested
from harness import X, main
from page import DOWN, ENTER, ESCAPE, MARKUP, Page
from processes import wait_for

MODELS = [f"torchvision_efficientnet_b{size}_pretrained" for size in (0, 3, 7)]
SPACE = X | {
    "model": {"type": "choice", "values": MODELS},
    "optimiser": {"type": "choice", "values": ["adam", "sgd"]},
    MARKUP: {"type": "choice", "values": [MARKUP, "b"]},
}
# Each overfits after iteration 3. Trial 2 diverges at once, and trial 1 after the best result of all.
STEP = (
    f"print({MARKUP!r}); n = self.trial_id(); assert n != 5, {MARKUP!r}; "
    "assert n not in (6, 17, 28), f'{n * 1.5} GiB are too few'; "
    "loss = {1: -1 if i < 4 else float('nan'), 2: float('nan')}.get(n, config['x'] + (i - 3) ** 2); "
    f"return {{'loss': loss, {MARKUP!r}: -i}}"
)
SAVE = "open(f'{folder}/weights', 'w').write(f'{self.trial_id()} {self.iteration()}')"


class Explore(Page):
    def test_a_sweep_served_and_exported(self):
        scheduler = {"type": "asha", "grace_period": 4, "reduction_factor": 2}
        settings = {"space": SPACE, "scheduler": scheduler, "max_failures": 0, "description": MARKUP}
        self.write_python(STEP, SAVE, steps=6, num_samples=40, **settings)
        self.run_head()
        self.trials = self.status()["trials"]
        self.by_rank = sorted(self.trials, key=lambda trial: (trial["value"] is None, trial["value"] or 0))
        self.serve()
        self.browser.get(self.address)
        self.explore()
        self.check_downloads()
        self.check_a_phone()
        self.assert_clean()

        self.browser.get(self.export())
        self.server.kill()
        requested(self.browser)
        self.browser.refresh()
        self.explore()
        self.assert_clean(self.export())

    def explore(self):
        self.check_overview()
        self.check_filters()
        self.check_the_address()
        self.check_parameters()
        self.check_trials()

    def listed(self, condition):
        return [trial["id"] for trial in self.by_rank if condition(trial)]

    def check_overview(self):
        self.shows(MARKUP, ".hint")
        self.shows("Trial 1 at iteration 1; it diverged at 4", ".card")
        self.shows("2 diverged", ".legend")
        self.lists(".legend a", [f"Trial {pick['trial']}" for pick in self.best("--top", 5)["top"]])
        self.click(MARKUP[:10], ".chip")
        wait_for(lambda: [-1, -2, -3, -4, -5, -6] in self.curves(1), "a second metric")
        self.find("[aria-label='Learning curves'] [aria-label='Zoom in']").send_keys(ENTER)
        wait_for(lambda: self.chart("Learning curves", "scales.x.max") == 4.5, "a closer look")
        self.mouse().click_and_hold(self.find(".charts canvas")).move_by_offset(60, 0).release().perform()
        wait_for(lambda: 2 < self.chart("Learning curves", "scales.x.min") < 4, "the stretch of a drag")
        self.find("[aria-label='Best over time'] input").send_keys(" ")
        wait_for(lambda: self.chart("Best over time", "scales.y.type") == "logarithmic", "a log scale")
        self.find(".lanes .bar.diverged")

        def zoom(way):
            self.find(f"[aria-label='Attempts on each worker'] [aria-label='Zoom {way}']").send_keys(ENTER)

        # A loaded machine may put any share of the attempts into the middle of the run, or none.
        wait_for(lambda: len(self.texts(".lanes a")) < 40 or zoom("in"), "fewer attempts")
        wait_for(lambda: len(self.texts(".lanes a")) == 40 or zoom("out"), "all attempts again")

        self.lists("table[aria-label=Failures] td:first-child", ["3 trials", "1 trial"])
        self.click("1 trial", "table a")
        self.rows_become([5])
        self.click("3 trials", "table a")
        self.rows_become([6, 17, 28])

    def check_filters(self):
        def state(name):
            return lambda trial: trial["state"] == name and not trial["diverged_at"]

        matches = {
            "state=early_stopped": state("early_stopped"),
            "State == completed": state("completed"),
            "state=diverged": lambda trial: trial["diverged_at"],
            "optimiser==Adam": lambda trial: trial["config"]["optimiser"] == "adam",
            "0.2<x<=6e-1": lambda trial: 0.2 < trial["config"]["x"] <= 0.6,
            "diverged": lambda trial: trial["diverged_at"],
            '"gib are"': lambda trial: trial["id"] in (6, 17, 28),
            f'"{MARKUP}" != b and _B7': lambda t: {MARKUP, MODELS[2]} <= set(t["config"].values()),
        }
        for text, condition in matches.items():
            self.go(urlencode({"view": "trials", "filter": text}), "table")
            self.assertTrue(self.listed(condition), text)
            self.rows_become(self.listed(condition))
        causes = {
            "optimizer=adam": "No column is called optimizer. Did you mean optimiser?",
            "optimiser=rmsprop": "optimiser is never rmsprop. There are adam, sgd.",
            "x<small": "x< needs a number",
            "x<": "x< needs a value",
            "x>0 x>7": "matches x>7",
        }
        for text, cause in causes.items():
            self.go(urlencode({"view": "trials", "filter": text}), "table")
            self.shows(cause)

    def check_the_address(self):
        self.go("view=trials", "table[aria-label=Trials] td")
        self.rows_become(self.listed(lambda trial: True))
        self.find("table[aria-label=Trials] th button").send_keys(ENTER)
        self.rows_become(range(40))
        self.find("table[aria-label=Trials] th button").send_keys(ENTER)
        self.find("[aria-label=Filter]").send_keys("trial < 5")
        self.rows_become([4, 3, 2, 1, 0])
        self.assertEqual(self.texts("td .badge")[2:4], ["diverged"] * 2)
        for trial in (3, 0):
            self.find(f"[aria-label='Compare trial {trial}']").click()
        self.shows("2", "nav .count")
        self.click("4", "table[aria-label=Trials] a")
        self.shows("Trial 4", ".trial")
        self.browser.back()
        self.rows_become([4, 3, 2, 1, 0])
        self.browser.refresh()
        self.rows_become([4, 3, 2, 1, 0])
        self.assertEqual(self.find("[aria-label=Filter]").get_property("value"), "trial < 5")

        self.click("Compare", "nav a")
        results = [[r["metrics"] for r in self.results() if r["trial"] == trial] for trial in (3, 0)]
        wait_for(lambda: self.curves() == [[m["loss"] for m in own] for own in results], "two curves")
        self.assertIn("x", self.texts(".differs th"))
        self.find("[aria-label=Along]").send_keys(DOWN)
        times = [metrics["time_total_s"] for metrics in results[0]]
        wait_for(lambda: math.dist(self.curves(axis="x")[0], times) < 2e-6, "curves by time")
        self.go("view=compare&chosen=0&smooth=0.5", "canvas")
        first, second = (metrics["loss"] for metrics in results[1][:2])
        wait_for(lambda: abs(self.curves()[0][1] - (first / 2 + second) / 1.5) < 1e-9, "a smooth curve")

    def check_parameters(self):
        """Chooses the lower half of the first axis by keyboard, and then its upper half by mouse."""
        self.go("view=parameters", ".importance b")
        self.assertEqual(self.texts(".scatter h3")[0], "x")
        self.assertEqual(len(set(self.texts(".parallel svg > g:nth-child(2) .tick"))), 3)
        self.shows("diverged", "[aria-label='Parallel coordinates'] .legend")
        count = "data.datasets.map(({data}) => data.length)"
        self.assertEqual(self.chart("Two parameters together", count), [34, 2])

        xs = [trial["config"]["x"] for trial in self.trials]
        middle = (min(xs) + max(xs)) / 2
        self.find("[aria-label='Highest x']").send_keys(DOWN * 10)
        self.rows_become(self.listed(lambda trial: trial["config"]["x"] <= middle))
        self.mouse().send_keys(ESCAPE).perform()
        self.rows_become(self.listed(lambda trial: True))
        self.mouse().click_and_hold(self.find(".grip")).move_by_offset(0, -138).release().perform()
        brushed = self.listed(lambda trial: trial["config"]["x"] >= middle)
        self.rows_become(brushed)
        self.click("Compare", "a.button")
        self.lists("table[aria-label=Configs] thead a", [f"Trial {trial}" for trial in brushed[:20]])
        self.browser.back()
        self.rows_become(brushed)

    def check_trials(self):
        self.go("view=trial&trial=5", "dl")
        for selector in (".log", "dl", ".notice.failed"):
            self.shows(MARKUP, selector)
        self.go("view=trial&trial=2", "dl")
        self.shows("loss is not finite from iteration 1", ".notice")
        self.shows("Diverged", ".empty")
        stopped = [trial for trial in self.trials if trial["state"] == "early_stopped"][-1]
        self.go(f"view=trial&trial={stopped['id']}", "dl")
        self.shows(stopped["reason"][1:].replace("`", ""), ".reason")

    def check_downloads(self):
        self.go("view=trial&trial=1", "dl")
        self.assert_downloads_as_best("Download the best model")
        self.go("view=trial&trial=0", "dl")
        self.assert_downloads_as_best("Download its best model, of iteration 3", "--trial", 0)
        (self.dir / "trials/0/checkpoints/3/weights").write_text("0 9")
        self.click("Download its best model", "button")
        self.shows("the checkpoint is damaged", "dialog[open]")
        self.click("Close", "dialog button")
        self.shows("Trial 0", ".trial")

    def check_a_phone(self):
        emulate(self.browser, width=360, scheme="dark")
        views = {"parameters": ".scatter", "compare&chosen=0,1,3": ".sides td", "": ".lanes a"}
        for view, ready in views.items():
            self.go(f"view={view}", ready)
            wait_for(lambda: self.js("document.documentElement.scrollWidth") <= 360, f"`{view}` to fit")
        self.assertEqual(self.js("getComputedStyle(document.body).backgroundColor"), "rgb(14, 17, 23)")
        emulate(self.browser)

    def test_fronts_repeats_changes_and_several_experiments(self):
        step = "return {'loss': config['x'] + self.seed() % 100 / 1e4 + 1 / i, 'size': 1 - config['x']}"
        aims = {"objectives": {"loss": "min", "size": "min"}, "require": {"size": {"at_most": 0.8}}}
        space = {"x": {"type": "choice", "values": [0.1, 0.3, 0.5, 0.7]}}
        settings = {"space": space, "search": "grid", "repeats": 2, "metric": None, "mode": None}
        settings |= aims | {"name": "<b>first", "steps": 2, "deadline": "1h", "on_change": "keep"}
        mirror = self.root / "mirror"
        self.write_python(step, SAVE, num_samples=3, **settings)
        self.run_head()
        self.write_python(step + " # changed", SAVE, num_samples=4, budget={"cost": 25}, **settings)
        self.run_head("--mirror", mirror)
        other = self.root / "other"
        self.write(space=X, num_samples=3)
        self.ratchet("run", self.file, "--dir", other, "--workers", 1)

        self.browser.get(self.export())
        self.check_the_views_of_aims("")
        requested(self.browser)
        self.serve(self.dir, other)
        self.browser.get(self.address)
        self.shows("<b>first", "table[aria-label=Experiments] a")
        self.check_the_views_of_aims("experiment=0&")
        member = self.best()["front"][1]
        self.go(f"experiment=0&view=front&member={member['trial']}:{member['iteration']}", "canvas")
        self.shows(f"Trial {member['trial']}", "[aria-label=Picked]")
        self.assert_downloads_as_best("Download this model", "--trial", member["trial"])

        self.find(f"[aria-label='Compare trial {member['trial']}']").click()
        self.click("Experiments", "#title a")
        self.click("tune", "table[aria-label=Experiments] a")
        self.click("Trials", "nav a")
        self.find("[aria-label='Compare trial 2']").click()
        self.click("Compare", "nav a")
        self.lists(".sides thead a", [f"<b>first, trial {member['trial']}", "tune, trial 2"])
        wait_for(lambda: [len(curve) for curve in self.curves()] == [2, 6], "a curve of each")
        self.assert_clean()

    def test_trials_off_the_front_outside_a_limit_or_from_an_earlier_space(self):
        step = (
            "size = {0.1: 5, 0.2: 90, 0.3: 7, 0.4: 1}[config['x']]; "
            "loss = config['x'] if i < 2 or size != 7 else float('nan'); "
            "return {'loss': loss, 'size': size, 'ms': 1 / size}"
        )
        aims = {"objectives": {"loss": "min", "size": "min"}, "require": {"ms": {"at_most": 0.5}}}
        space = {"x": {"type": "choice", "values": [0.1, 0.2, 0.3, 0.4]}}
        settings = {"search": "grid", "num_samples": None, "repeats": 2, "metric": None, "mode": None}
        self.write_python(step, SAVE, steps=2, space=space, **aims | settings)
        self.run_head()
        self.run_head("--set", "space.depth={type: choice, values: [3], was: 3}")
        self.serve()
        self.browser.get(self.address)
        self.go("view=front", "canvas")
        self.shows("a trial that misses ms ≤ 0.5", ".legend")
        self.shows("means of 2 runs", "[aria-label=Picked]")
        self.assertLess(self.chart("The front", "scales.x.min"), 1)
        self.assertGreater(self.chart("The front", "scales.x.max"), 90)
        self.go("view=repeats", "table[aria-label=Configs] td")
        for text in ("diverged later", "depth=3"):
            self.shows(text, "table[aria-label=Configs]")
        outside = next(trial["id"] for trial in self.status()["trials"] if trial["config"]["x"] == 0.4)
        self.go(f"view=trial&trial={outside}", "dl")
        self.shows("it misses ms ≤ 0.5", ".notice")
        self.shows("depth3", "dl")
        self.shows("0.4", "table[aria-label=Checkpoints]")

    def test_the_address_changes_just_before_an_answer_comes(self):
        self.write(space=X, num_samples=1)
        self.run_head()
        self.serve()
        self.browser.get(self.address)
        self.find(".lanes a")
        self.browser.execute_script(
            """
            const parse = JSON.parse;
            JSON.parse = (text) => {
              JSON.parse = parse;
              location.hash = "view=workers";
              return parse(text);
            };
            """
        )
        self.find("table[aria-label=Workers] td")

    def check_the_views_of_aims(self, experiment):
        front = self.best()["front"]
        self.assertEqual(len(front), 3)
        self.go(experiment + "view=front", "canvas")
        self.rows_become([member["trial"] for member in front], "Members")
        self.assertEqual(self.chart("The front", "options.plugins.marks.lines.map(({at}) => at)"), [0.8])

        self.go(experiment + "view=repeats", "table[aria-label=Configs] td")
        mean, error, lowest, highest = map(float, self.texts("tbody tr:first-child td")[3:7])
        self.assertAlmostEqual(mean, front[0]["value"], places=3)
        self.assertAlmostEqual(error, front[0]["standard_error"], places=3)
        self.assertAlmostEqual(mean, (lowest + highest) / 2, places=3)

        self.go(experiment + "view=history", "table[aria-label=Revisions] td")
        self.lists("table[aria-label=Revisions] td:nth-child(2)", ["6 trials", "2 trials"])
        for change in ("this is revision 1", "num_samples"):
            self.shows(change, "table[aria-label=Changes]")
        self.go(experiment + "view=workers", "table[aria-label=Workers] td")
        workers = json.loads(self.ratchet("workers", self.dir, "--json").out)["workers"]
        self.lists("table[aria-label=Workers] td:first-child", [worker["name"] for worker in workers])
        for card in ("Money spent0 of 25", "Deadlinemet", "Mirrorcurrent"):
            self.shows(card, ".card")


if __name__ == "__main__":
    main()
