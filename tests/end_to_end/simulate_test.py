"""`ratchet simulate`, on small tables whose answers can be worked out by hand."""

import json
import math

from harness import Case, X, ends, main

# The last value of each curve tells which row a trial was given.
TABLE = """\
x,seconds_per_iteration,1,2,3
0.1,10,9,5,1
0.2,20,9,6,2
0.6,30,9,7,3
0.9,40,9,8,4
"""


class Simulate(Case):
    def setUp(self):
        super().setUp()
        self.table = self.root / "curves.csv"
        self.table.write_text(TABLE)
        self.settings()

    def settings(self, first=(), **settings):
        search = {"type": "random", "first": list(first)}
        defaults = {"trainable": None, "stop": None, "space": X, "num_samples": 4, "search": search}
        self.write(**(defaults | {"worker_timeout": "10s"} | settings))

    def simulate(self, *words, workers=2, curves=None, expect=0):
        place = ("--curves", curves or self.table, "--dir", self.dir, "--fresh")
        return self.ratchet("simulate", self.file, *place, "--workers", workers, *words, expect=expect)

    def bill(self):
        return json.loads((self.dir / "simulation.json").read_text())

    def finals(self):
        return [trial["metrics"]["loss"] for trial in self.status()["trials"]]

    def long_table(self):
        header = ",".join(str(i) for i in range(1, 41))
        rows = [f"{r / 50}," + ",".join(str(r / 50 + 1 / i) for i in range(1, 41)) for r in range(50)]
        self.table.write_text("\n".join([f"x,{header}", *rows]))

    def test_lock_step_makes_an_ordinary_experiment(self):
        printed = json.loads(self.simulate("--json").out)
        self.assertEqual(printed, self.status())
        self.assertIn("holds a simulation", self.run_head("--set", "command=true", expect=2).err)
        self.assertEqual([(t["state"], t["iteration"]) for t in printed["trials"]], [("completed", 3)] * 4)
        self.assertEqual(
            [(r["trial"], r["iteration"]) for r in self.results()],
            [(first + t, i) for first in (0, 2) for i in (1, 2, 3) for t in (0, 1)],
        )
        self.assertEqual((self.best()["value"], self.best()["checkpoint"]), (1, None))
        self.assertEqual(
            self.bill(), {"seconds": 6, "worker_hours": 12 / 3600, "preemptions": 0, "cost": None}
        )

    def test_a_config_gets_the_nearest_unused_row(self):
        self.settings(first=[{"x": 0.55}, {"x": 0.56}, {"x": 0.57}, {"x": 0.58}, {"x": 0.59}], num_samples=5)
        self.assertIn("some were reused", self.simulate().err)
        self.assertEqual(self.finals(), [3, 4, 2, 1, 3])

    def test_logarithms_choices_and_conditions_decide_what_is_near(self):
        self.table.write_text("x,depth,y,1\n0.001,5e3,,1\n0.1,5000,,2\n0.02,7,0.5,3\n")
        space = {
            "x": {"type": "float", "low": 0.001, "high": 1, "log": True},
            "depth": {"type": "choice", "values": [5000, 7]},
            "y": {"type": "float", "low": 0, "high": 1, "when": {"depth": 7}},
        }
        self.settings(
            first=[{"x": 0.02, "depth": 5000}, {"x": 0.021, "depth": 5000}], space=space, num_samples=2
        )
        self.simulate()
        self.assertEqual(self.finals(), [2, 1])

    def test_the_budget_is_spent_exactly_and_a_seed_repeats(self):
        self.long_table()
        for variant in ("stop", "promote"):
            scheduler = {"type": "asha", "grace_period": 2, "reduction_factor": 3, "variant": variant}
            self.settings(num_samples=None, budget={"iterations": 200}, search="tpe", scheduler=scheduler)
            runs = []
            for _ in range(2):
                self.simulate(workers=4)
                runs.append([(r["trial"], r["iteration"], r["config"]) for r in self.results()])
            self.assertEqual(runs[0], runs[1])
            self.assertEqual((len(runs[0]), self.bill()["seconds"]), (200, 50))

    def test_recorded_times_saves_and_a_price(self):
        self.simulate("--recorded-times", "--checkpoint-cost", "5s", "--price-per-hour", "3.6", workers=1)
        self.assertEqual(self.bill()["seconds"], 3 * 100 + 12 * 5)
        self.assertAlmostEqual(self.bill()["cost"], 0.36)

    def test_preemption_costs_time_but_no_result(self):
        self.long_table()
        spot = ("--step-time", "10s", "--preemption-rate", "30", "--restart-delay", "1m")
        self.settings(checkpoint={"every": 5})
        self.simulate("--step-time", "10s")
        finals, seconds = self.finals(), self.bill()["seconds"]
        for notice, end in ((), "worker_lost"), (("--notice-time", "30s"), "notice"):
            self.simulate(*spot, *notice)
            trials = self.status()["trials"]
            self.assertEqual(self.finals(), finals)
            self.assertEqual({e for trial in trials for e in ends(trial)}, {end, "finished"})
            repeated = (
                sum(a["to_iteration"] - a["from_iteration"] for t in trials for a in t["attempts"]) - 160
            )
            self.assertEqual(repeated > 0, not notice)
            self.assertGreater(self.bill()["seconds"], seconds)
            self.assertLess(self.bill()["worker_hours"], 2 * self.bill()["seconds"] / 3600)

    def test_hopeless_preemption_ends_with_a_message(self):
        hopeless = ("--step-time", "1h", "--preemption-rate", "600", "--notice-time", "1s")
        self.assertIn("no trial got any further", self.simulate(*hopeless, expect=1).err)
        self.assertFalse(self.dir.exists())

    def test_an_earlier_experiment_serves_as_the_table(self):
        self.write(steps=4, space=X, num_samples=3)
        self.run_head()
        real = {(r["trial"], r["iteration"]): r["metrics"] for r in self.results()}
        earlier = self.dir.rename(self.root / "earlier")
        self.simulate("--recorded-times", curves=earlier)
        replayed = {(r["trial"], r["iteration"]): r["metrics"] for r in self.results()}
        self.assertEqual(replayed.keys(), real.keys())
        for key, metrics in real.items():
            self.assertEqual(replayed[key]["loss"], metrics["loss"])
            self.assertTrue(
                math.isclose(replayed[key]["time_total_s"], metrics["time_total_s"], abs_tol=1e-5)
            )

    def test_short_curves_gaps_and_divergence(self):
        self.table.write_text("x,1,2,3\n0.1,3,,1\n0.5,4,NaN\n")
        self.settings(first=[{"x": 0.1}, {"x": 0.5}], num_samples=2, stop={"training_iteration": 99})
        self.assertIn("because their curves do: 1", self.simulate().err)
        losses = [(r["trial"], r["metrics"].get("loss", "none")) for r in self.results()]
        self.assertEqual(losses, [(0, 3), (1, 4), (0, "none"), (1, None), (0, 1)])

    def test_tables_as_spreadsheets_save_them(self):
        self.simulate()
        finals = self.finals()
        quoted = "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in TABLE.splitlines())
        for text in (
            "\ufeff" + TABLE.replace("\n", "\r\n"),
            TABLE.replace(",", ";"),
            TABLE.replace(",", "\t").replace("\n", "\r"),
            "\n" + TABLE.replace(",", " , ").replace("\n", ",,\n,,,\n"),
            quoted,
            "note," + TABLE.strip().replace("\n", '\n"two\nlines, ""quoted""",'),
            "note," + TABLE.strip().replace("\n", '\n5" disk,'),
        ):
            self.table.write_bytes(text.encode())
            self.simulate()
            self.assertEqual(self.finals(), finals)

    def test_a_bad_table_is_refused_with_its_line(self):
        for text, message in (
            (TABLE.replace("x,", "lr,"), ":1: there is no column `x`"),
            (TABLE.replace(",2,3\n", ",2,4\n"), ":1: there is no column `3`"),
            (TABLE.replace("9,7,3", "9,seven,3"), ":4: column `2` is `seven`, but it must be a number"),
            (TABLE.replace(",", ";").replace(".", ","), ":2: column `x` is `0,1`, but a number has no comma"),
            (TABLE.replace("0.2", "0,2"), ":3: this row has 6 cells, but the first has 5"),
            (TABLE.replace("0.2", '"0.2" or so,"1"'), ":3: a cell goes on after its closing quote"),
            (TABLE.replace("0.2", '"0.2'), ":3: a quote opens here"),
            (TABLE.replace("0.2", '"0.2').replace("9,7,3", '"9",7,3'), ":3: a quote opens here"),
            (TABLE.splitlines()[0], "the table has no curves"),
            ("", ":1: there is no column `1`"),
        ):
            self.table.write_text(text)
            self.assertIn(message, self.simulate(expect=2).err)
        self.table.write_text(TABLE, encoding="utf-16")
        self.assertIn("save the table as CSV in UTF-8", self.simulate(expect=2).err)
        self.assertFalse(self.dir.exists())

    def test_it_never_overwrites_an_experiment(self):
        self.simulate()
        before = self.status()
        again = self.ratchet("simulate", self.file, "--curves", self.table, "--dir", self.dir, expect=2)
        self.assertIn("holds an experiment already", again.err)
        self.assertEqual(self.status(), before)


if __name__ == "__main__":
    main()
