"""Fleets of several worker types, with real processes on the `command` and `local` providers."""

import contextlib
import json
import re
import sqlite3
import time

from command_test import ENGINE
from contract import OnCluster
from harness import X, Case, main
from processes import wait_for

# A source refuses while there is a file of its name in the folder `full`. `bill` has each machine's times.
START = f"""source=$RATCHET_WORKER_TYPE$RATCHET_ZONE; echo $source >>asked
[ ! -e full/$source ] || {{ echo 'no capacity' >&2; exit 1; }}
echo "$RATCHET_WORKER_TYPE $(date +%s.%N)" >"bill/$RATCHET_INSTANCE"; {ENGINE["start"]}"""
STOP = ENGINE["stop"] + ' && date +%s.%N >>"bill/$RATCHET_INSTANCE"'

# The prices are 1, 3 and 10 for a second.
TYPES = {
    "steady": {"cpu": 1, "price": 36000},
    "large": {"cpu": 4, "spot": True, "price": 10800},
    "spot": {"cpu": 1, "spot": True, "price": 3600, "zones": ["A", "B"]},
}
ALL_SPOT = ("spotA", "spotB", "large")
JOINED = r"worker (\S+) joined from \S+ as (\w+)(?: in (\w+))?"


class Fleets(OnCluster, Case):
    cluster = {"provider": ENGINE | {"start": START, "stop": STOP}, "worker": None, "worker_types": TYPES}

    def setUp(self):
        super().setUp()
        self.project = self.file.parent
        for folder in ("jobs", "full", "bill"):
            (self.project / folder).mkdir()

    def start(self, *words, env=None, **options):
        return super().start(*words, env={"HOME": str(self.root)} | (env or {}), **options)

    def holdings(self):
        return {path.name for path in (self.project / "jobs").iterdir()}

    def refuse(self, *sources):
        for source in sources:
            (self.project / "full" / source).touch()

    def bill(self):
        total = 0
        for path in (self.project / "bill").iterdir():
            name, started_at, stopped_at, *_ = *path.read_text().split(), time.time()
            total += TYPES[name]["price"] / 3600 * (float(stopped_at) - float(started_at))
        return total

    def types_used(self):
        said = "".join(command.err for command in self.commands)
        sources = {name: kind + zone for name, kind, zone in re.findall(JOINED, said)}
        return [sources[attempt["worker"]] for attempt in self.trial()["attempts"]]

    def test_the_cheapest_type_that_fits_is_tried_first(self):
        self.refuse("spotA")
        self.write()
        self.launch(self.cluster_with()).wait()
        self.assertEqual((self.project / "asked").read_text().split(), ["spotA", "spotB"])
        self.assertEqual(self.types_used(), ["spotB"])
        for name, settings in {"large": {"resources": {"cpu": 2}}, "steady": {"spot": False}}.items():
            self.dir = self.root / name
            self.write(**settings)
            self.launch(self.cluster_with()).wait()
            self.assertEqual(self.types_used(), [name])

    def test_a_steady_worker_covers_an_outage_and_is_given_back_after_it(self):
        self.refuse(*ALL_SPOT)
        self.write(steps=4)
        held = self.probe.cue("await_notice", step=3)
        head = self.launch(self.cluster_with(spot_wait="1s"))
        held.reached()
        (self.project / "full/spotB").unlink()
        head.wait()
        self.assert_completed(1, 4)
        self.assertEqual((self.types_used(), self.probe.steps(0)), (["steady", "spotB"], [1, 2, 3, 4]))

    def test_only_a_deadline_overrides_spot_wait_never(self):
        self.refuse(*ALL_SPOT)
        self.write()
        head = self.launch(self.cluster_with(spot_wait="never"))
        self.wait_for_words("steady workers are used only when")
        self.assertEqual(self.holdings(), set())
        self.ratchet("set", self.dir, "deadline=1h")
        head.wait()
        self.assertEqual((self.types_used()[0], self.status()["deadline"]["missed"]), ("steady", False))

    def test_a_deadline_that_cannot_be_met_is_said_early_and_the_run_goes_on(self):
        self.write(steps=1000, space={"step_ms": 100}, deadline="1m")
        head = self.launch(self.cluster_with())
        head.says("the deadline cannot be met")
        wait_for(lambda: "cannot be met" in self.ratchet("status", self.dir).out, "the same in the status")
        self.ratchet("set", self.dir, "deadline=1ms")
        head.says("the deadline is missed")
        self.ratchet("trial", "stop", self.dir, 0)
        head.wait()
        self.assertTrue(self.status()["deadline"]["missed"])

    def test_money_is_counted_across_the_death_of_a_head(self):
        self.write(num_samples=2, space=X)
        held = self.probe.cue("hold", step=3)
        file = self.cluster_with()
        began_at = time.time()
        head = self.launch(file)
        held.reached(2)
        workers = self.status()["workers"]
        self.assertEqual([(worker["type"], worker["zone"]) for worker in workers], [("spot", "A")] * 2)
        head.kill()
        counted = self.status()["cost"]["money"]
        wait_for(lambda: self.bill() > counted + 3, "the bill to grow while there is no head")
        held.remove()
        self.launch(file).wait()
        # The head counts from before `start` runs until after `stop` has.
        money = self.status()["cost"]["money"]
        self.assertLessEqual(self.bill() - 0.05, money)
        self.assertLessEqual(money, 2 * (time.time() - began_at))
        shares = [
            each["money"] for each in json.loads(self.ratchet("workers", self.dir, "--json").out)["workers"]
        ]
        self.assertLessEqual(sum(shares), money + 1e-9)
        self.assertGreater(min(shares[:2]), 0)

    def test_no_money_is_counted_after_down_or_in_an_engine_s_queue(self):
        queues = {"start": 'touch "jobs/$RATCHET_INSTANCE"', "stop": 'rm "jobs/$RATCHET_INSTANCE"'}
        queues["list"] = "for job in $(ls jobs); do echo $job pending no room; done"
        self.write()
        head = self.launch(self.cluster_with(queues))
        self.wait_for_words("no room")
        wait_for(lambda: (self.dir / "cluster/machines.txt").read_text().endswith(" 0\n"), "a note of it")
        head.kill()
        self.age_the_notes()
        (self.project / "jobs" / self.holdings().pop()).unlink()

        held = self.probe.cue("hold", step=3)
        file = self.cluster_with()
        head = self.launch(file)
        held.reached()
        head.kill()
        self.ratchet("down", file)
        self.age_the_notes()
        held.remove()
        self.launch(file).wait()
        self.assertLess(self.status()["cost"]["money"], self.bill() + 100)

    def age_the_notes(self):
        """As if there had been no head for an hour."""
        for path in (self.dir / "cluster/machines.txt", *self.root.glob(".ratchet/*/released-*")):
            path.write_text(
                re.sub(r"(?<![\w.-])\d{10}", lambda time: str(int(time[0]) - 3600), path.read_text())
            )
        with contextlib.closing(sqlite3.connect(self.dir / "experiment.db")) as database, database:
            database.execute("UPDATE experiment SET paid_until = paid_until - 3600")

    def test_a_queue_gives_its_machines_back_when_a_cost_budget_ends(self):
        self.write(budget={"cost": 1000})
        file = self.cluster_with(idle_timeout="1h")
        self.start("head", "--dir", self.root / "pool", "--cluster", file, *self.head_flags)
        wait_for((self.root / "pool/join.json").exists, "the head")
        self.ratchet("submit", self.file, "--head", self.root / "pool", "--wait")
        self.assert_all_given_back()

    def test_a_cost_budget_does_not_cut_an_upload_short(self):
        (self.project / "file").touch()
        job = {"run": "echo precious >/out/model", "export": {"/out": "file/out"}, "spot": True}
        self.file.write_text(json.dumps(job | {"budget": {"cost": 30}}))
        self.launch(self.cluster_with()).wait(1)
        saved = self.dir / "trials/0/checkpoints" / self.checkpoints()[-1]
        self.assertEqual((saved / "out/model").read_text(), "precious\n")

    def test_a_cost_budget_ends_the_run_with_its_trial_saved_and_a_larger_one_goes_on(self):
        self.write(steps=10000, space={"step_ms": 50}, budget={"cost": 5}, checkpoint={"every": 1000})
        self.launch(self.cluster_with()).wait()
        first = self.assert_sound()
        self.assertLessEqual(self.bill(), 5)
        self.assertEqual(first["trials"][0]["checkpoint_iteration"], self.probe.steps(0)[-1])
        self.assertRegex(self.ratchet("status", self.dir).out, r"Money: [\d.]+ of 5\n")
        self.start_head(
            "--cluster", self.cluster_with(), *self.head_flags, "--set", "budget.cost=8", workers=None
        ).wait()
        self.assertLessEqual(self.bill(), 8)
        self.assertEqual(self.probe.steps(0), list(range(1, self.trial()["iteration"] + 1)))
        self.assertGreater(self.trial()["iteration"], first["trials"][0]["iteration"])

    def test_local_workers_have_types_too(self):
        self.write(resources={"cpu": 2})
        file = self.file.with_name("local.yaml")
        file.write_text(json.dumps({"provider": "local", "worker_types": TYPES}))
        self.start_head("--cluster", file, workers=None).wait()
        self.assertEqual(self.types_used(), ["large"])
        self.assertGreater(self.status()["cost"]["money"], 0)
        (worker,) = json.loads(self.ratchet("workers", self.dir, "--json").out)["workers"]
        self.assertEqual((worker["state"], worker["type"]), ("gone", "large"))

    def test_a_trial_that_no_type_can_hold_is_found_before_anything_starts(self):
        file = self.cluster_with()
        self.write(resources={"cpu": 2})
        command = self.ratchet("validate", self.file, "--cluster", file)
        self.assertIn("a worker of the type large holds 2 trials", command.out + command.err)
        self.write(resources={"cpu": 2}, spot=False)
        for command in (
            self.start("validate", self.file, "--cluster", file),
            self.start_head("--cluster", file, workers=None),
        ):
            self.assertIn("`steady` has 1 of the 2 CPUs needed", command.wait(2).err)
        self.assertFalse((self.project / "asked").exists())

    def test_low_priority_says_why_no_worker_comes(self):
        self.write(priority="low")
        self.launch(self.cluster_with())
        self.wait_for_words("none is started for low priority")

    def simulate(self, *words, **settings):
        """Eight trials of ten steps of a minute, on two workers."""
        curves = self.root / "curves.csv"
        curves.write_text("x,1,2,3,4,5,6,7,8,9,10\n" + "".join(f"0.{row}{',1' * 10}\n" for row in range(8)))
        self.write(steps=10, num_samples=8, space=X, **settings)
        file = self.cluster_with(spot_wait="never", worker_types=TYPES | {"large": {"max_workers": 0}})
        flags = ("--curves", curves, "--cluster", file, "--step-time", "1m", "--restart-delay", "1m")
        self.ratchet("simulate", self.file, "--dir", self.dir, "--fresh", *flags, *words)
        return json.loads((self.dir / "simulation.json").read_text())

    def test_a_simulation_shows_the_price_of_a_deadline(self):
        plenty = self.simulate()
        self.assertAlmostEqual(plenty["seconds"], 41 * 60, delta=2)
        self.assertAlmostEqual(plenty["cost"], 2 * 41 * 60, delta=4)
        none = self.simulate("--spot-availability", 0, deadline="1h")
        self.assertLessEqual(none["seconds"], 3600)
        self.assertAlmostEqual(none["cost"], 10 * plenty["cost"], delta=2 * plenty["cost"])
        self.assertEqual(self.status()["cost"]["money"], none["cost"])
        self.assertFalse((self.project / "asked").exists())

    def simulate_rivals(self, workers, seed, **settings):
        """Twenty trials of twenty minutes, through outages. Returns the minutes, and what was said."""
        curves = self.root / "curves.csv"
        rows = [[row / 20, *(1 + row / 100 + step for step in range(20))] for row in range(20)]
        curves.write_text("".join(",".join(map(str, row)) + "\n" for row in [["x", *range(1, 21)], *rows]))
        file = self.cluster_with(max_workers=workers, worker_types=TYPES | {"large": {"max_workers": 0}})
        flags = ("--curves", curves, "--cluster", file, "--step-time", "1m", "--restart-delay", "1m")
        flags += ("--spot-availability", 0.3, "--outage", "30m")
        self.write(steps=20, num_samples=20, space=X, seed=seed, **settings)
        said = self.ratchet("simulate", self.file, "--dir", self.dir, "--fresh", *flags).err
        return json.loads((self.dir / "simulation.json").read_text())["seconds"] / 60, said

    def test_leaders_that_come_one_after_another_do_not_pass_the_deadline(self):
        """All curves end badly, so each paused trial has done better than a finalist at its end."""
        left_paused = 0
        for seed in range(10):
            minutes, said = self.simulate_rivals(8, seed, scheduler="auto", score="last", deadline="100m")
            self.assertLess(minutes, 100, seed)
            self.assertEqual(self.best()["iteration"], 20)
            left_paused += "stays paused, since it could not reach its end before the deadline" in said
        self.assertGreater(left_paused, 0)

    def test_a_leader_that_the_deadline_left_paused_is_trained_by_the_next_run(self):
        command = """for n in $(seq $((RATCHET_ITERATION + 1)) 10); do
            echo $n >{checkpoint_dir}/n
            ratchet report loss=$n.$RATCHET_TRIAL_ID training_iteration=$n; done"""
        settings = {"scheduler": "auto", "score": "last", "deadline": "1h", "worker_timeout": "2h"}
        self.write(trainable=None, command=command, steps=10, num_samples=6, space=X, **settings)
        self.assertIn("stays paused", self.run_head().err)
        self.assertNotIn("stays paused", self.run_head().err)
        self.assertEqual({trial["state"] for trial in self.status()["trials"]}, {"completed"})

    def test_the_promotions_that_auto_plans_count_as_work_left(self):
        for seed in range(10):
            settings = {"scheduler": "auto", "budget": {"iterations": 200}, "deadline": "300m"}
            self.assertLess(self.simulate_rivals(1, seed, **settings)[0], 300, seed)

    def test_long_first_trials_do_not_make_a_deadline_hopeless(self):
        for seed in range(5):
            minutes, said = self.simulate_rivals(1, seed, scheduler="asha", deadline="380m")
            self.assertLess(minutes, 380, seed)
            self.assertNotIn("cannot be met", said)


if __name__ == "__main__":
    main()
