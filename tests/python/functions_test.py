"""What `ratchet.tune` takes, and what it gives back."""

import textwrap

from harness import ends, main
from python_case import ENGINES, PRELUDE, PythonCase

VALUES = "print(json.dumps([trial.value for trial in results.trials]))"


class Functions(PythonCase):
    def test_clones_start_only_once_the_user_says_that_they_keep_their_values(self):
        code = """
            def train(config):
                file = ratchet.checkpoint_dir() / "state"
                weight = float(file.read_text()) if file.exists() else 0
                for _ in range(ratchet.iteration(), 4):
                    note("step")
                    weight += config["lr"]
                    file.write_text(str(weight))
                    ratchet.report({"loss": -weight})

            GRID.update(space={"lr": ratchet.Float(0, 1)}, search="random", num_samples=4)
            GRID.update(scheduler={"type": "pbt", "perturbation_interval": 2}, stop={"training_iteration": 4})
            print(len(ratchet.tune(train, **GRID).trials))
            """
        self.assertIn("checkpoint.keeps_config", self.script(code, expect=1).err)
        self.assertEqual(self.ledger(), [])
        self.assertEqual(self.printed(code.replace("**GRID", '**GRID, checkpoint={"keeps_config": True}')), 5)

    def test_a_script_without_a_guard_runs_once(self):
        values = self.printed(
            f"""
            note("top")
            OFFSET = 10
            def loss(x):
                return (x - 2) ** 2 + OFFSET
            def make(scale):
                return lambda config: scale * loss(config["x"])
            results = ratchet.tune(make(2), **GRID)
            {VALUES}
            """
        )
        self.assertEqual((values, self.ledger()), ([22, 20, 22], ["top"]))
        self.assert_nothing_is_left()
        self.assertEqual([path.name for path in self.project.iterdir()], ["sweep.py"])

    def test_top_level_seeds_and_settings_of_libraries_reach_the_trials(self):
        text = """
            import random, numpy, torch
            random.seed(1); numpy.random.seed(2); torch.manual_seed(int(sys.argv[1]))
            torch.set_default_dtype(torch.float64)
            def draw(config):
                drawn = torch.rand(1)
                other = random.random() + numpy.random.rand()
                return {"loss": drawn.item(), "bytes": drawn.element_size(), "other": other}
            results = ratchet.tune(draw, **GRID, fresh=True, workers=int(sys.argv[2]))
            names = "loss", "bytes", "other"
            print(json.dumps({name: [trial.metrics[name] for trial in results.trials] for name in names}))
            """
        first, again, other = (self.printed(text, *words) for words in ("31", "32", "41"))
        self.assertEqual((first, first["bytes"], len(set(first["loss"]))), (again, [8, 8, 8], 3))
        self.assertEqual((first["loss"] == other["loss"], first["other"] == other["other"]), (False, True))

    def test_a_helper_seeds_the_trials_and_a_module_that_is_imported_afterwards(self):
        self.save("helpers.py", "import numpy\ndef make_reproducible():\n    numpy.random.seed(0)")
        self.save("data.py", "import numpy\nSPLIT = numpy.random.permutation(1000)")
        text = """
            import helpers, numpy
            helpers.make_reproducible()
            import data
            def draw(config):
                return {"loss": numpy.random.rand(), "first": data.SPLIT[0]}
            rows = [[trial.metrics["first"], trial.value] for trial in ratchet.tune(draw, **GRID).trials]
            print(json.dumps([int(data.SPLIT[0]), rows]))
            """
        first, rows = self.printed(text)
        self.assertEqual([row[0] for row in rows], [first] * 3)
        self.assertEqual(self.printed(text), [first, rows])
        self.assertEqual(self.printed(text.replace("**GRID", "**GRID, fresh=True")), [first, rows])

    def test_each_kind_of_function_and_of_result(self):
        values = self.printed(
            """
            import dataclasses, enum, functools
            class Sign(enum.Enum):
                PLUS = 1
            @dataclasses.dataclass
            class Callable:
                sign: Sign
                def __call__(self, config):
                    return {"loss": self.sign.value * config["x"]}
                def method(self, config):
                    return config["x"]
            @functools.lru_cache
            def cached(x):
                return x
            def scaled(config, by):
                return cached(config["x"]) * by
            def reports_once(config):
                ratchet.report({"loss": config["x"]})
            def reports_and_returns(config):
                for step in (3, 2, 1):
                    ratchet.report({"loss": config["x"] * step})
                return config["x"]
            instance = Callable(Sign.PLUS)
            found = []
            partial = functools.partial(scaled, by=1)
            for f in (instance, instance.method, partial, reports_once, reports_and_returns):
                results = ratchet.tune(f, **GRID, fresh=True)
                found.append([[row["loss"] for row in trial.history] for trial in results.trials])
            print(json.dumps(found))
            """
        )
        self.assertEqual(values, [[[1], [2], [3]]] * 4 + [[[3, 2, 1], [6, 4, 2], [9, 6, 3]]])

    def test_plain_functions_share_a_process_but_no_objects(self):
        values = self.printed(
            f"""
            seen = []
            def train(config):
                seen.append(config)
                note(os.getpid())
                ratchet.report({{"loss": len(seen) + 10 * ratchet.trial_id()}})
            results = ratchet.tune(train, **GRID, workers=1)
            {VALUES}
            """
        )
        self.assertEqual((values, len(set(self.ledger()))), ([1, 11, 21], 1))

    def test_each_trial_finds_the_users_modules_as_the_script_left_them(self):
        self.save(
            "settings.py",
            """
            import threading
            class Options:
                weight = 0
            class Constants:
                SHIFT = 0
            options, TABLE, SCALE, extra, LOCKS = Options(), {}, 0, 0, [threading.Lock()]
            def configure(value):
                global extra
                extra = value
            def loss(options=options):
                with LOCKS[0]:
                    return options.weight + len(TABLE) * 10 + SCALE + extra + Constants.SHIFT
            """,
        )
        self.save("late.py", "seen = []")
        script = f"""
            import settings
            from settings import options, loss
            settings.SCALE, settings.Constants.SHIFT = 100, int(sys.argv[1])
            settings.configure(1000)
            def train(config):
                import late
                late.seen.append(config)
                options.weight = config["x"]
                settings.TABLE[config["x"]] = 1
                return loss() + len(late.seen) / 2
            results = ratchet.tune(train, **GRID, workers=1)
            {VALUES}
            """
        self.assertEqual(self.printed(script, "20000"), [21111.5, 21112.5, 21113.5])
        self.assertEqual(self.printed(script, "20000"), [21111.5, 21112.5, 21113.5])
        self.assertIn("`settings.Constants`", self.script(script, "30000", expect=1).err)

    def test_a_module_keeps_what_it_finds_out_about_the_worker(self):
        self.save(
            "helper.py",
            """
            import os
            device = int("RATCHET_IN_TUNE" in os.environ)
            class Model:
                def __init__(self):
                    self.device = device
            """,
        )
        script = "import helper\nresults = ratchet.tune(lambda config: helper.Model().device, **GRID)\n"
        self.assertEqual(self.printed(script + VALUES), [1, 1, 1])

    def test_arguments_that_a_trial_reads_are_part_of_its_code(self):
        self.save("helper.py", "import sys\nTARGET = int(sys.argv[1])\ndef loss(config):\n    return TARGET")
        script = "import helper\nratchet.tune(helper.loss, **GRID)"
        for _ in range(2):
            self.script(script, "3")
        self.assertIn("`sys.argv`", self.script(script, "1", expect=1).err)

    def paused_history(self, function):
        settings = 'scheduler="auto", stop={"training_iteration": 9}, workers=1'
        self.script(textwrap.dedent(function) + f"ratchet.tune(train, **GRID, {settings})")
        self.assertIn("paused", ends(self.trial()))
        return self.history()

    def test_a_function_that_saves_but_never_resumes_starts_again(self):
        history = self.paused_history(
            """
            def train(config):
                for epoch in range(9):
                    (ratchet.checkpoint_dir() / "weight").write_text(str(epoch))
                    ratchet.report({"loss": config["x"] - epoch, "noise": time.time()})
            """
        )
        self.assertEqual(history, [1 - epoch for epoch in range(9)])

    def test_returning_the_best_of_an_earlier_attempt_is_no_result(self):
        history = self.paused_history(
            """
            def train(config):
                for epoch in range(ratchet.iteration(), 6):
                    (ratchet.checkpoint_dir() / "weight").write_text(str(epoch))
                    ratchet.report({"loss": config["x"] + epoch})
                return config["x"]
            """
        )
        self.assertEqual(history, [1, 2, 3, 4, 5, 6])

    def test_a_class_whose_checkpoint_holds_objects_of_the_script(self):
        best = self.printed(
            """
            import pickle
            class Model:
                weight = 8
            class Halving(ratchet.Trainable):
                def setup(self, config):
                    self.model, self.x = Model(), config["x"]
                def step(self):
                    self.model.weight /= 2
                    return {"loss": self.model.weight + self.x}
                def save(self, dir):
                    (dir / "model").write_bytes(pickle.dumps(self.model))
                def load(self, dir):
                    self.model = pickle.loads((dir / "model").read_bytes())
            ratchet.tune(Halving, **GRID, stop={"training_iteration": 2})
            best = ratchet.tune(Halving, **GRID, stop={"training_iteration": 3}).best
            model = pickle.loads((best.checkpoint / "model").read_bytes())
            print(json.dumps([best.config, best.value, model.weight]))
            """
        )
        self.assertEqual(best, [{"x": 1}, 2, 1])
        self.assertEqual([attempt["from_iteration"] for attempt in self.trial()["attempts"]], [0, 2])

    def test_children_of_multiprocessing_know_the_scripts_functions(self):
        values = self.printed(
            f"""
            import multiprocessing
            note("top")
            def square(x):
                return x * x
            def train(config):
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    return pool.apply(square, [config["x"]])
            results = ratchet.tune(train, **GRID)
            {VALUES}
            """
        )
        self.assertEqual((values, self.ledger()), ([1, 4, 9], ["top"]))

    def test_children_of_multiprocessing_draw_different_numbers(self):
        values = self.printed(
            f"""
            import multiprocessing, random
            random.seed(0)
            def draw():
                return random.random()
            def train(config):
                with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
                    return len({{pool.apply(draw), pool.apply(draw)}})
            results = ratchet.tune(train, **GRID)
            {VALUES}
            """
        )
        self.assertEqual(values, [2, 2, 2])

    def test_a_module_that_calls_tune_when_it_is_imported(self):
        self.script("def train(config):\n    return config['x']\nnote('top')\nratchet.tune(train, **GRID)")
        self.start_python("-c", "import sweep").wait()
        self.assertEqual((self.ledger(), self.best()["value"]), (["top", "top"], 1))

    def test_a_trial_that_imports_the_script_is_told_so(self):
        text = "def train(config):\n    import sweep\nratchet.tune(train, **GRID, max_failures=0)"
        self.assertIn("a trial has called ratchet.tune", self.script(text, expect=1).err)

    def test_a_trial_imports_from_the_same_folders_in_the_same_order(self):
        self.save("late/colorsys.py", "raise SystemExit('this is not the standard module')")
        self.save("late/extra.py", "VALUE = 5")
        values = self.printed(
            f"""
            sys.path.append("late")
            def train(config):
                import colorsys, extra
                return extra.VALUE
            results = ratchet.tune(train, **GRID)
            {VALUES}
            """
        )
        self.assertEqual(values, [5, 5, 5])

    def test_a_batch_job_may_call_tune(self):
        self.save("sweep.py", PRELUDE + "ratchet.tune(lambda config: ratchet.trial_id(), **GRID)")
        self.save("job.yaml", f"run: {self.python} sweep.py")
        self.ratchet("run", self.project / "job.yaml", env=self.env)
        self.assertEqual([trial["value"] for trial in self.status()["trials"]], [0, 1, 2])

    def test_code_without_source(self):
        code = (
            "import ratchet\ndef f(c): return 4\nprint(ratchet.tune(f, metric='loss', mode='min').best.value)"
        )
        self.assertEqual(float(self.start_python("-c", code).wait().out), 4)
        self.assertTrue((self.project / "ratchet-results/f/experiment.db").exists())

    def test_a_remote_worker_gets_the_function_and_the_modules(self):
        self.save("src/models/__init__.py", "from .net import loss")
        self.save(
            "src/models/net.py", "def loss(x):\n    import late, outer\n    return x + late.A + outer.B"
        )
        self.save("late.py", "A = int(open('data.txt').read())")
        self.save("../elsewhere/outer.py", "B = 100")
        self.save("data.txt", "10")
        script = self.start_script(
            f"""
            sys.path += ["src", "../elsewhere"]
            import models
            def train(config):
                ratchet.checkpoint_dir().joinpath("where").write_text(models.__file__)
                return models.loss(config["x"])
            results = ratchet.tune(train, **GRID, workers=0, listen="127.0.0.1:0", files=["data.txt"])
            {VALUES}
            """
        )
        script.says("add a machine with")
        for stale in ("late.py", "../elsewhere/outer.py"):
            self.save(stale, "raise SystemExit('this is not the copy')")
        worker = self.start_worker()
        self.assertEqual(script.wait().out.strip(), "[111, 112, 113]")
        with open(self.best()["checkpoint"] + "/where") as where:
            self.assertTrue(where.read().startswith(str(worker.scratch)))

    def test_a_function_by_hand_starts_anew_each_time(self):
        printed = self.script(
            """
            def train():
                note(ratchet.iteration(), (ratchet.checkpoint_dir() / "state").exists())
                (ratchet.checkpoint_dir() / "state").touch()
                ratchet.report({"loss": (ratchet.checkpoint_dir() / "state").exists()})
            train()
            train()
            """
        )
        self.assertEqual((printed.out, self.ledger()), ('{"loss": 1.0}\n' * 2, ["0 False"] * 2))
        self.assertEqual(list((self.root / "tmp").iterdir()), [])

    def test_importing_needs_only_the_standard_library(self):
        code = "import ratchet\nfrom ratchet import *\nratchet.serve, Float(0, 1), load\ntune(print)"
        error = self.start_python("-S", "-c", code).wait(1).err
        self.assertIn("ratchet.Error: ratchet.tune needs the package cloudpickle", error)


class Mistakes(PythonCase):
    def test_each_is_an_exception_before_anything_starts(self):
        cases = {
            "f, **GRID, num_sample=3": "InputError unknown key `num_sample`; did you mean `num_samples`?",
            "f, **GRID | {'space': {'lr': ratchet.Float(0, 1, log=True)}}": "InputError space.lr.low is 0",
            "f, **GRID | {'space': {'a': ratchet.Choice([int])}}": "InputError space.a.values.0 is <class",
            "f, **GRID | {'space': {'a': ratchet.Choice('abc')}}": "InputError space.a.values is",
            "f, **GRID | {'space': {'a': ratchet.Float(0, float('inf'))}}": "InputError space.a.high is inf",
            "f, **GRID | {'mode': None}": "InputError mode is missing",
            "f, **GRID, workers=-1": "InputError `workers`",
            "f, **GRID, cluster='none.yaml'": "InputError ",
            "f, **GRID, resources={'cpu': 9999}": "InputError each trial needs 9999 CPUs",
            "f, **GRID, files=['absent']": "InputError files: `absent` cannot be found",
            "f, **GRID, command='true'": "InputError `command` would take the place of the function",
            "dict, **GRID": "InputError tune takes a function or a subclass",
            "lambda: 1, **GRID": "InputError <lambda> must take one argument",
            "locks, **GRID": "PicklingError `locks` uses `lock`, a lock that cannot be pickled",
            "reads, **GRID": "PicklingError `reads` uses `rows`, a generator that cannot be pickled",
        }
        errors = self.printed(
            f"""
            import threading
            lock, rows = threading.Lock(), (row for row in "ab")
            f = lambda config: note("started")
            def locks(config):
                return lock.locked()
            def first():
                return next(rows)
            def reads(config):
                return first()
            errors = []
            for arguments in {list(cases)!r}:
                try:
                    eval(f"ratchet.tune({{arguments}})")
                except ratchet.Error as error:
                    errors.append(f"{{type(error).__name__}} {{error}}")
            print(json.dumps(errors))
            """
        )
        self.assertEqual(
            [error[: len(start)] for error, start in zip(errors, cases.values())], [*cases.values()]
        )
        self.assertEqual((self.ledger(), self.dir.exists()), ([], False))
        self.assert_nothing_is_left()

    def test_a_failed_trial_shows_the_users_own_traceback(self):
        for body in (
            "return deep(config['x'], 30)",
            "ratchet.checkpoint_dir(); return deep(config['x'], 30)",
        ):
            script = self.script(
                f"""
                def deep(x, n):
                    return deeper(x, n - 1) if n else 1 / (x - 2)
                def deeper(x, n):
                    return deep(x, n)
                def train(config):
                    {body}
                results = ratchet.tune(train, **GRID, max_failures=0, fresh=True)
                print(results.trials[1].error)
                """
            )
            self.assertIn("ZeroDivisionError", script.out)
            shown = script.err.partition("Trial 1 failed, with the config {'x': 2}:\n")[2].splitlines()
            self.assertRegex(shown[1], r'sweep.py", line \d+, in train')
            self.assertEqual(shown[2].strip(), body)

    def test_an_experiment_without_an_answer_raises(self):
        text = "def train(config):\n    {}\nratchet.tune(train, **GRID, max_failures=0)"
        error = self.script(text.format("config['lr']"), expect=1).err.partition("ExperimentFailed")[2]
        self.assertIn("config['lr']", error)
        self.assertIn("KeyError: 'lr'", error)
        self.assertIn("the function gave no result", self.script(text.format("pass"), expect=1).err)
        self.script(text.format("return 1"))
        self.assertEqual([trial["state"] for trial in self.status()["trials"]], ["completed"] * 3)


class Results(PythonCase):
    def test_objectives_limits_rules_and_learning_from_another_experiment(self):
        found = self.printed(
            """
            import datetime, pathlib
            def train(config):
                return {"loss": -config["x"], "size": config["x"], "nan": float("nan"), "kind": len(config)}
            space = {
                "x": ratchet.Int(1, 6),
                "kind": ratchet.Choice(["é\\U0001f600 '{x}' $HOME"]),
                "shape": ratchet.Constant((1, 2), when={"x": 1}),
            }
            settings = dict(objectives={"loss": "min", "size": "min"}, require={"size": {"at_most": 4}})
            ratchet.tune(train, space, **settings, search="grid", where=["x != 2"], dir=pathlib.Path("-a b"))
            first = ratchet.load("-a b")
            second = ratchet.tune(
                train, space, **settings, learn_from=[first], num_samples=2, quiet=True,
                budget={"time": datetime.timedelta(hours=1)},
            )
            print(json.dumps([
                sorted(member.values["size"] for member in first.front), first.best.config,
                first.best_where("size <= 3").value, [best.value for best in first.top(2)],
                first.trials[0].config["shape"], str(first.trials[0].metrics["nan"]), second.state,
            ]))
            """
        )
        config = {"x": 4, "kind": "é\U0001f600 '{x}' $HOME"}
        self.assertEqual(found, [[1, 3, 4], config, -3, [-4, -3], [1, 2], "nan", "finished"])
        self.assertIn("-a b", (self.project / "ratchet-results/train/experiment.yaml").read_text())

    def test_load_reads_the_folder_of_any_run(self):
        self.write(steps=3, num_samples=2)
        self.run_head()
        code = f"""
            results = ratchet.load({str(self.dir)!r})
            history = [row["loss"] for row in results.history(1)]
            print(json.dumps([str(results.best.checkpoint), history, repr(results)]))
            """
        checkpoint, history, text = self.printed(code)
        self.assertEqual((checkpoint, history), (self.best()["checkpoint"], self.history(1)))
        self.assertIn("2 completed\nBest: trial", text)
        self.assertIn("ratchet.InputError", self.script("ratchet.load('nowhere')", expect=1).err)

    def test_results_never_show_a_later_experiment(self):
        script = self.script(
            """
            first = ratchet.tune(lambda config: 1, **GRID)
            ratchet.tune(lambda config: 2, **GRID, fresh=True)
            print(first.best.value)
            first.history(0)
            """,
            expect=1,
        )
        self.assertEqual(float(script.out), 1)
        self.assertIn("has changed since these results were read", script.err)

    def test_dataframes_and_numpy(self):
        self.python = ENGINES / "bin/python"
        if not self.python.exists():
            self.skipTest("there is no pandas")
        trials, results = self.printed(
            """
            import numpy
            def train(config):
                for step in (2, 1):
                    ratchet.report({"loss": numpy.float32(config["x"] * step), "trial": 7})
            results = ratchet.tune(train, **GRID | {"space": {"x": ratchet.Choice(numpy.arange(1, 3))}})
            tables = results.dataframe(), results.dataframe(per="result")
            print(json.dumps([table.to_dict("list") for table in tables]))
            """
        )
        expected = {"trial": [0, 1], "state": ["completed"] * 2, "value": [1, 2], "config/x": [1, 2]}
        self.assertEqual({name: trials[name] for name in expected}, expected)
        expected = {"iteration": [1, 2, 1, 2], "loss": [2, 1, 4, 2], "metrics/trial": [7] * 4}
        self.assertEqual({name: results[name] for name in expected}, expected)


if __name__ == "__main__":
    main()
