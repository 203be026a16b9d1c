"""Promise 10: `best` names a real result, with its model, and other code is never mixed in unannounced."""

import json
import shutil

from harness import main
from processes import wait_for
from stepper_case import StepperCase


class Answer(StepperCase):
    def test_the_answer_is_real_however_slow_saves_are(self):
        self.stepper("(n - 10) ** 2", steps=30, save_seconds=0.05)
        self.run_head()
        best = self.best("--out", self.root / "model")
        self.assertEqual((best["iteration"], (self.root / "model/n").read_text()), (10, "10"))

    def test_the_answer_is_real_when_the_leaders_prove_infeasible(self):
        self.stepper(
            "x + abs(n - 2) if n < 4 or x > 0.5 else infeasible()", 8, 6, checkpoint={"keep_trials": 1}
        )
        self.run_head()
        best = self.best()
        feasible = [config["x"] for config in self.of_trials("config") if config["x"] > 0.5]
        self.assertEqual((best["state"], best["config"]["x"]), ("completed", min(feasible)))
        self.assertEqual(best["checkpoint_value"], best["value"])

    def test_the_answer_is_real_when_all_leaders_prove_infeasible_after_another_has_peaked(self):
        wait = "[time.sleep(0.01) for _ in iter(lambda: os.path.exists({}), True)]"
        leads = f"open(f'leads-{{x}}', 'w').close() or {wait.format(repr('peaked'))} and infeasible()"
        follows = ", ".join(wait.format(repr(f"leads-{x}")) for x in (1, 2, 3))
        other = f"({follows}, n < 20 or open('peaked', 'w'), time.sleep(0.02), (n - 10) ** 2)[-1]"
        space = {"x": {"type": "choice", "values": [1, 2, 3, 0]}}
        self.stepper(
            f"(-x if n == 1 else {leads}) if x else {other}", 4, 20, 0.05, space=space, search="grid"
        )
        self.run_head(workers=4)
        self.assertEqual([self.best()[key] for key in ("trial", "iteration", "unsaved")], [3, 10, None])

    def test_a_trial_that_was_cut_short_does_not_win_by_its_last_value(self):
        self.stepper("x + n", 12, 9, score="last", scheduler={"type": "asha", "reduction_factor": 3})
        self.run_head()
        self.assertEqual(self.best()["iteration"], 9)
        self.assertIn("the scheduler stopped it at iteration 1, where", str(self.of_trials("reason")))

    def test_a_trial_that_diverges_says_so_and_nothing_but_nan_is_no_success(self):
        self.stepper("1 if n < 3 else float('nan')", steps=4)
        self.run_head()
        self.assertEqual(self.of_trials("diverged_at"), [3])
        self.stepper("float('inf')", 2, 2)
        self.assertIn("no trial has a finite `loss`", self.run_head("--fresh", expect=1).err)

    def test_a_script_that_saves_now_and_then_has_its_best_saved_result_named(self):
        loop = "for n in 1 2 3 4 5 6; do sleep 0.1; [ $((n % 2)) = 1 ] || echo $n > {checkpoint_dir}/n; "
        loop += "ratchet report loss=$(((n * 4 - 13) * (n * 4 - 13))); done"
        self.write(trainable=None, command=loop, stop=None, checkpoint=None)
        self.run_head()
        best = self.best()
        self.assertEqual((best["iteration"], best["value"]), (4, 9))
        self.assertEqual(best["unsaved"], {"trial": 0, "iteration": 3, "value": 1})

    def test_a_clone_starts_at_the_rung_at_which_its_parent_was_judged(self):
        for workers in (1, 4):
            self.stepper("x + 1 / n", 4, 15, 0.02, scheduler={"type": "pbt", "perturbation_interval": 5})
            self.run_head("--fresh", workers=workers)
            clones = [trial for trial in self.status()["trials"] if trial["parent"] is not None]
            self.assertEqual([clone["attempts"][0]["from_iteration"] for clone in clones], [5, 10])

    def test_an_inherited_result_has_the_config_that_trained_it(self):
        self.stepper("x + n", 4, 6, scheduler={"type": "pbt", "perturbation_interval": 3})
        self.run_head()
        parent = self.best()
        clone = next(trial for trial in self.status()["trials"] if trial["parent"] is not None)
        inherited = self.best("--trial", clone["id"])
        self.assertEqual(inherited["config"], self.trial(clone["parent"])["config"])
        self.ratchet("trial", "forget", self.dir, parent["trial"])
        self.assertGreater(self.best()["value"], parent["value"])

    def test_a_scheduler_that_pauses_refuses_a_trainable_that_cannot_save(self):
        for scheduler in (
            {"type": "asha", "variant": "promote"},
            {"type": "pbt", "perturbation_interval": 2},
        ):
            self.stepper("x + 1 / n", 4, 9, scheduler=scheduler)
            source = (self.project / "train.py").read_text()
            (self.project / "train.py").write_text(
                source.replace("def save", "def a").replace("def load", "def b")
            )
            self.assertIn("the trainable has no save()", self.run_head("--fresh", expect=1).err)

    def test_a_seed_fixes_a_search_of_one_trial_at_a_time(self):
        grid = {"space": {"x": {"type": "choice", "values": [0.9, 0.1, 0.5, 0.3, 0.7]}}, "num_samples": 5}
        for search in ("bayes", "tpe", "sobol", "random", "grid"):
            settings = {"search": search, "scheduler": "asha", "max_concurrent": 1}
            self.stepper("(x - 0.3) ** 2 + 1 / n", 16, 4, **settings, **(grid if search == "grid" else {}))
            runs = set()
            for _ in range(3):
                self.run_head("--fresh", workers=2)
                runs.add(json.dumps([self.of_trials("config"), self.of_trials("iteration")]))
            self.assertEqual(len(runs), 1)


class Revisions(StepperCase):
    def scaled(self, scale):
        (self.root / "edited").write_text(f"SCALE = {scale}")
        (self.root / "edited").replace(self.file.parent / "model.py")

    def setUp(self):
        super().setUp()
        self.scaled(1)
        self.stepper("(1 + x) * __import__('model').SCALE", 2)

    def test_a_changed_module_is_refused_until_the_user_chooses(self):
        self.run_head()
        self.scaled(100)
        said = self.run_head("--set", "num_samples=4", expect=2).err
        for part in ("model.py", "--keep-results", "--relearn", "--fresh"):
            self.assertIn(part, said)
        self.assertEqual(self.of_trials("revision"), [0, 0])

        self.assertIn("revision 1", self.run_head("--set", "num_samples=4", "--keep-results").err)
        self.assertEqual((self.of_trials("revision"), self.best()["revision"]), ([0, 0, 1, 1], 0))
        self.run_head("--set", "num_samples=4")

    def test_after_relearn_no_old_result_is_best(self):
        self.run_head()
        self.scaled(100)
        self.run_head("--set", "num_samples=4", "--relearn")
        self.assertEqual(self.best()["revision"], 1)
        self.assertGreater(self.best()["value"], 100)

    def test_code_is_found_however_it_is_reached(self):
        ways = {
            "pkg/two.py": "from pkg import one, \\\n    two",
            "code/net.py": "import net",
            "models/resnet.py": "import importlib, sys\nimportlib.import_module(\n'models.' + sys.argv[1])",
        }
        (self.project / "Makefile").write_text("train:\n\tcd code && cd .. && python3 main resnet\n")
        for name in (*ways, "pkg/one.py"):
            (self.project / name).parent.mkdir(exist_ok=True)
            (self.project / name).touch()
        for name, statement in ways.items():
            (self.project / "main").write_text(statement + "\nprint('loss=1')")
            self.write(
                trainable=None, command="make", metrics={"loss": "loss=(.)"}, env={"PYTHONPATH": "code"}
            )
            self.run_head("--fresh")
            (self.project / name).write_text("CHANGED = True")
            self.assertIn(name, self.run_head(expect=2).err)

    def test_code_may_be_named_through_a_parameter(self):
        ways = {
            "configs/big.yaml": ("python3 main.py configs/{model}.yaml", ""),
            "train_big.py": ("python3 train_{model}.py; python3 main.py", ""),
            "configs/big.json": ("python3 main.py", "model = 'big'\nopen(f'configs/{model}.json')\n"),
            "configs/other.yaml": ("python3 main.py {args}", ""),
        }
        (self.project / "configs").mkdir()
        for name, (command, code) in ways.items():
            (self.project / name).touch()
            (self.project / "main.py").write_text(code + "print('loss=1')")
            space = {"model": {"type": "choice", "values": ["big"]}, "more": "configs/other.yaml"}
            self.write(trainable=None, command=command, metrics={"loss": "loss=(.)"}, space=space)
            self.run_head("--fresh")
            (self.project / name).write_text("1")
            self.assertIn(name, self.run_head(expect=2).err)

    def test_an_ended_entry_is_not_woken_with_other_code(self):
        pool = self.root / "pool"
        self.dir = pool / "tune"
        self.start("head", "--dir", pool, "--workers", 1).says("add work with")
        self.ratchet("submit", self.file, "--head", pool, "--wait")
        self.scaled(0.01)
        self.assertIn("it differs in model.py", self.ratchet("trial", "add", self.dir, "x=0.5").err)
        self.assertEqual(self.of_trials("state"), ["completed", "completed", "pending"])
        self.ratchet("submit", self.file, "--head", pool, "--wait", "--keep-results")
        self.assertEqual(self.of_trials("revision"), [0, 0, 1])

    def test_a_scripts_own_settings_are_code_but_what_it_writes_is_not(self):
        files = {
            "base.toml": "",
            "rates.yaml": "",
            "conf/main.yaml": "defaults: [{model: deep}]",
            "conf/model/deep.yaml": "_target_: nets.wide.Net",
            "nets/wide.py": "",
        }
        script = """
import sys, time
open("rates.yaml").read()
hydra = dict(config_path="conf", config_name="main")
for file in (open("used.yaml", "w"), open(sys.argv[-1], "w")):
    print(time.time(), file=file)
open("used.yaml").read()
print("loss=1")
"""
        for name, text in (files | {"train.py": script}).items():
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project / name).write_text(text)
        command = f"python3 train.py base.toml {self.file.name} --out scores.yaml; date +%N >at.yaml"
        for samples in (1, 2, 3):
            self.write(trainable=None, command=command, metrics={"loss": "loss=(.)"}, num_samples=samples)
            self.run_head()
        self.assertEqual(self.of_trials("revision"), [0, 0, 0])
        for name, text in files.items():
            (self.project / name).write_text(text + "\n# changed")
            self.assertIn(name, self.run_head(expect=2).err)

    def test_a_script_that_keeps_a_copy_of_itself_has_not_changed(self):
        self.stepper(
            "os.makedirs('runs/1', exist_ok=True) or __import__('shutil').copy('train.py', 'runs/1') and 1"
        )
        self.run_head()
        self.run_head("--set", "num_samples=2")

    def test_after_relearn_the_scheduler_holds_no_old_result_against_a_new_one(self):
        for scheduler in ({"type": "asha", "variant": "promote"}, {"type": "asha"}, {"type": "pbt"}):
            self.scaled(1)
            self.stepper("(1 + x + 1 / n) * __import__('model').SCALE", 4, 8, scheduler=scheduler)
            self.run_head("--fresh")
            self.scaled(100)
            self.assertIn("raise it above 4", self.run_head("--relearn", expect=2).err)
            self.run_head("--set", "num_samples=8", "--relearn")
            self.assertEqual([self.best()[key] for key in ("revision", "iteration")], [1, 8])

    def test_another_environment_or_another_project_is_a_change(self):
        self.run_head()
        self.assertIn("`env.SPLIT`", self.run_head("--set", "env.SPLIT=test", expect=2).err)
        self.assertIn("`image`", self.run_head("--set", "image=other", expect=2).err)
        other = shutil.copytree(self.project, self.root / "other")
        (other / "train.py").write_text((other / "train.py").read_text().replace("1 + x", "1 - x"))
        self.assertIn("train.py", self.ratchet("run", other / "tune.json", "--dir", self.dir, expect=2).err)

    def test_moving_the_project_and_changing_other_files_is_no_change(self):
        self.run_head()
        (self.project / "plot.py").write_text("import model")
        (self.project / "train.py").touch()
        self.file = self.project.rename(self.root / "moved") / self.file.name
        self.run_head("--set", "num_samples=3")
        self.assertEqual(self.of_trials("revision"), [0, 0, 0])

    def test_a_script_that_starts_just_after_a_change_is_of_the_new_revision(self):
        (self.project / "train.sh").write_text(
            "ratchet report loss=1\n"
            "[ $RATCHET_TRIAL_ID = 1 ] || exit 0\n"
            "echo 'ratchet report loss=2' >new\n"
            "echo '[ $RATCHET_TRIAL_ID != 3 ] || until [ -e go ]; do sleep 0.01; done' >>new\n"
            "sleep 0.05; mv new train.sh\n"
        )
        self.write(trainable=None, command="sh train.sh", stop=None, num_samples=4, max_concurrent=1)
        head = self.start_head()
        head.says("the code has changed, in train.sh")
        (self.project / "go").touch()
        head.wait()
        self.assertEqual((self.of_trials("revision"), self.of_trials("value")), ([0, 0, 1, 1], [1, 1, 2, 2]))

    def test_a_change_is_seen_before_the_next_trial_starts_and_before_the_run_ends(self):
        edit = "os.system(f'echo SCALE = {10 ** (x + 1)} >new; mv new model.py')"
        grid = {"search": "grid", "space": {"x": {"type": "choice", "values": [0, 1, 2]}}}
        self.stepper(f"(__import__('model').SCALE, {edit})[0]", 3, patience={"trials": 9}, **grid)
        self.assertIn("are of revision 3", self.run_head().err)
        self.assertEqual((self.of_trials("revision"), self.of_trials("value")), ([0, 1, 2], [1, 10, 100]))

    def test_a_change_is_seen_though_another_file_of_the_code_is_gone(self):
        (self.project / "helper.sh").write_text("ratchet report loss=1")
        (self.project / "train.sh").write_text(
            "sh helper.sh\nrm helper.sh\necho 'ratchet report loss=2' >new\nmv new train.sh\n"
        )
        self.write(trainable=None, command="sh train.sh", stop=None, num_samples=2, max_concurrent=1)
        said = self.run_head().err
        self.assertRegex(said, "(?s)has changed, in helper.sh.* train.sh;")
        newest = said.count("the code has changed")  # The head may look between the two edits.
        self.assertEqual((self.of_trials("revision"), self.of_trials("value")), ([0, newest], [1, 2]))

    def test_a_module_that_comes_or_goes_is_a_change(self):
        script = "import os\ntry: from local import X\nexcept ImportError: X = 1\nprint(f'loss={X}')\n"
        steps = ("echo X = 2 >new; mv new local.py", "rm local.py", "echo X = 3 >new; mv new local.py", ":")
        (self.project / "main.py").write_text(script)
        (self.project / "next").write_text("\n".join(steps))
        command = 'python3 -B main.py; sed -n "$((RATCHET_TRIAL_ID + 1))p" next | sh'
        self.write(trainable=None, command=command, metrics={"loss": "loss=(.)"}, stop=None, num_samples=4)
        self.run_head("--set", "max_concurrent=1", "--set", "patience.trials=9")
        self.assertEqual((self.of_trials("revision"), self.of_trials("value")), ([0, 1, 2, 3], [1, 2, 1, 3]))
        (self.project / "local.py").unlink()
        self.assertIn("it differs in local.py", self.run_head(expect=2).err)

    def test_the_search_for_new_code_is_not_taken_for_a_trials_reading(self):
        (self.project / "main.py").write_text(
            "import pathlib, time\nused = pathlib.Path('used.yaml')\n"
            "for _ in range(20):\n    used.write_text('lr: 1'); time.sleep(0.02); print('loss=1')"
        )
        self.write(trainable=None, command="python3 main.py", metrics={"loss": "loss=(.)"}, stop=None)
        self.run_head("--set", "num_samples=6", workers=2)
        self.assertEqual(self.of_trials("state"), ["completed"] * 6)

    def test_settings_are_code_though_the_script_leaves_a_copy_of_them(self):
        (self.project / "main.py").write_text(
            "import os, pathlib, shutil, sys\n"
            "out = pathlib.Path(os.environ['RATCHET_WORK_DIR'])\n"
            "GIVEN = 'given.yaml'\n"
            "texts = [open(GIVEN).read(), open(sys.argv[2]).read()]\n"
            "shutil.copy(GIVEN, out / GIVEN)\n"
            "(out / 'more.yaml').write_text(texts[1])\n"
            "print(f'loss={texts[0][-1]}')"
        )
        self.write(
            trainable=None, command="python3 main.py -c more.yaml", metrics={"loss": "=(.+)"}, stop=None
        )
        for weight, status in ((1, 0), (2, 2)):
            for name in ("given.yaml", "more.yaml"):
                (self.project / name).write_text(f"weight: {weight}")
            run = self.run_head("--set", f"num_samples={weight}", expect=status)
        self.assertRegex(run.err, "it differs in given.yaml.* more.yaml")

    def test_settings_are_code_unless_the_script_writes_them(self):
        (self.project / "main.py").write_text(
            "import os, pathlib\n"
            "GIVEN = 'given.yaml'\n"
            "COPY = 'copy.yaml'\n"
            "used = pathlib.Path('used.yaml')\n"
            "loss = dict([open(GIVEN).read().split(': ')])['weight']\n"
            "loss += dict([open('more.yaml').read().split(': ')])['weight']\n"
            "used.write_text(f'id: {os.getpid()}')\n"
            "os.path.exists(COPY) and open(COPY).read()\n"
            "with open(COPY, 'w') as file: print('id:', os.getpid(), file=file)\n"
            "print(f'loss={loss}')"
        )
        for name in ("given.yaml", "more.yaml"):
            (self.project / name).write_text("weight: 1")
        self.write(trainable=None, command="python3 main.py", metrics={"loss": "loss=(.+)"}, stop=None)
        for samples in (1, 2, 3):
            self.run_head("--set", f"num_samples={samples}")
        self.assertEqual(self.of_trials("revision"), [0] * 3)
        for name in ("given.yaml", "more.yaml"):
            (self.project / name).write_text("weight: 2")
        self.assertRegex(self.run_head(expect=2).err, "it differs in given.yaml.* more.yaml")

    def test_a_file_that_only_a_new_choice_names_is_no_change(self):
        for name in ("small", "big"):
            (self.project / f"{name}.sh").write_text("ratchet report loss=1")
        for values in (["small"], ["small", "big"]):
            space = {"model": {"type": "choice", "values": values}}
            self.write(trainable=None, command="sh {model}.sh", space=space, search="grid", num_samples=None)
            self.run_head()
        self.assertEqual(self.of_trials("revision"), [0, 0])

    def test_a_change_during_a_run_begins_a_revision_with_new_runners(self):
        wait = "[time.sleep(0.01) for _ in iter(lambda: os.path.exists('go'), True)]"
        self.stepper(f"(__import__('model').SCALE, open('held', 'w').close(), {wait})[0]", 2)
        head = self.start_head()
        wait_for((self.project / "held").exists, "the first trial")
        self.scaled(100)
        head.says("the code has changed, in model.py")
        (self.project / "go").touch()
        head.wait()
        self.assertEqual((self.of_trials("revision"), self.of_trials("value")), ([0, 1], [1, 100]))


if __name__ == "__main__":
    main()
