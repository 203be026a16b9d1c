"""A script's folder comes back as it was saved, and nobody else's files are harmed."""

import os
import signal
import subprocess
import tempfile

from harness import X, main
from processes import wait_for
from script_case import PRINTS, ScriptCase

EIGHT = {"search": "grid", "num_samples": None, "space": {"x": {"type": "choice", "values": [*range(1, 9)]}}}


class Restores(ScriptCase):
    BODY = """
        def look():
            facts = [(path, path.lstat()) for path in sorted(folder.rglob("*")) if path.name != "facts"]
            return str([(str(path), stat.st_mode, stat.st_mtime_ns, path.is_symlink() and os.readlink(path))
                        for path, stat in facts])

        assert first == 1 or (folder / "facts").read_text() == look()
        for x in range(stored("latest/x") + 1, 5):
            (folder / f"step_{x}").mkdir(0o750)
            save(x, f"step_{x}/x")
            (folder / f"step_{x}/x").chmod(0o440)
            (folder / "next").symlink_to(f"step_{x}")
            os.replace(folder / "next", folder / "latest")
            save(look(), "facts")
            ratchet.report({"loss": -x})
            x == 2 and once() and hold()
        """

    def test_it_has_its_links_modes_times_and_path_on_another_worker(self):
        other_disk = self.enterContext(tempfile.TemporaryDirectory(dir="/dev/shm"))
        self.script(self.BODY, checkpoint={"every": 1})
        head = self.listen()
        worker = self.start_worker()
        self.wait_for_trial(checkpoint_iteration=2)
        worker.kill()
        self.start("worker", "--join", self.dir / "join.json", "--scratch", other_disk)
        head.wait()
        self.assertEqual(
            (self.history(), self.trial()["attempts"][1]["from_iteration"]), ([-1, -2, -3, -4], 2)
        )
        self.best("--out", self.root / "model")
        self.assertEqual(os.readlink(self.root / "model/latest"), "step_4")
        self.assertEqual((self.root / "model/latest/x").stat().st_mode & 0o777, 0o440)

    def test_it_has_its_path_beside_an_equal_trial_of_another_experiment(self):
        self.script(self.BODY, checkpoint={"every": 1}, seed=1)
        head = self.start_head()
        self.wait_for_trial(checkpoint_iteration=2)
        head.kill()
        for name in ("mark", "holding"):
            wait_for((self.project / name).exists, "the script to hold")
            (self.project / name).unlink()
        first, self.dir = self.dir, self.root / "other"
        other = self.start_head()
        self.wait_for_hold()
        self.dir = first
        self.run_head()
        self.assertEqual(self.history(), [-1, -2, -3, -4])
        (self.project / "go").touch()
        other.wait()

    def test_it_has_its_path_after_a_parameter_is_added(self):
        self.script(self.BODY, checkpoint={"every": 1}, space=X)
        head = self.start_head()
        self.wait_for_trial(checkpoint_iteration=2)
        self.wait_for_hold()
        head.kill()
        self.run_head("--set", "space.y={type: float, low: 0, high: 1, was: 0}")
        self.assertEqual(self.history(), [-1, -2, -3, -4])

    def test_a_link_inside_works_in_any_copy(self):
        self.script('save(1); (folder / "last").symlink_to(folder / "x"); ratchet.report({"loss": 1})')
        self.run_head()
        self.assertEqual(self.best_model("last"), "1")

    def test_a_link_that_leaves_the_folder_is_refused_by_name(self):
        for target in ("project", '"../.."', '"here/.."'):
            self.script(
                f'(folder / "here").symlink_to("."); (folder / "data").symlink_to({target}); '
                'ratchet.report({"loss": 1})'
            )
            self.run_head("--fresh", expect=None)
            if target == '"here/.."':  # It is kept as the plain path that it spells.
                self.assertEqual(os.readlink(self.dir / "trials/0/checkpoints/1/data"), ".")
            else:
                self.assertIn("`data` is a link that leaves the folder", self.trial()["error"])


class SavedPaths(ScriptCase):
    """The path that a folder was saved under is taken, or is on another disk."""

    AS_USER = ["unshare", "--map-user=1000", "--map-group=1000"]
    FORBIDDEN = ["unshare", "-r", "sh", "-c", 'echo 0 >/proc/sys/user/max_mnt_namespaces; exec "$@"', "sh"]
    # It works where its state says. `mine` shows whether another trial writes there too.
    BODY = """
        if first == 1:
            (folder / "path").write_bytes(bytes(2**20 - 20) + bytes(PATH))
        given, folder = PATH, pathlib.Path((folder / "path").read_text().strip("\\0"))
        for x in range(stored() + 1, 7):
            save(os.getpid(), "mine")
            compute(0.05)
            assert stored("mine") == os.getpid() and given == folder
            save(x)
            mounts = os.stat("/proc/self/ns/mnt").st_ino
            loss = int(os.environ["RATCHET_TRIAL_ID"]) / 10 - x
            ratchet.report({"loss": loss, "user": os.getuid(), "mounts": mounts})
            x == 2 and once() and hold()
        """
    PLAIN, RESOLVING = BODY.replace("PATH", "folder"), BODY.replace("PATH", "folder.resolve()")
    PBT = {"scheduler": {"type": "pbt", "perturbation_interval": 2}, "num_samples": 4, "space": X}
    PBT |= {"checkpoint": {"keeps_config": True}, "stop": {"training_iteration": 6}}

    def setUp(self):
        super().setUp()
        if subprocess.run([*self.AS_USER, "--mount", "true"], stderr=subprocess.DEVNULL).returncode != 0:
            self.skipTest("this machine allows no namespaces")
        if "-fsanitize=thread" in os.environ.get("CXXFLAGS", ""):
            self.skipTest("the sanitizer has a thread of its own, which forbids a new user namespace")

    def run_clones(self, body, prefix=(), words=""):
        """Returns whether any had a private mount."""
        self.script(body, words, **self.PBT)
        (self.project / "mark").touch()
        self.run_head("--fresh", workers=4, prefix=prefix)
        self.assertEqual(sorted(self.states()), ["completed"] * 4 + ["early_stopped"] * 2)
        self.assertEqual(self.best_model(), "6")
        return len(set(self.history("mounts"))) > 1

    def test_a_clone_runs_beside_its_parent_through_a_mount(self):
        self.assertTrue(self.run_clones(self.RESOLVING))
        self.assertTrue(self.run_clones(self.RESOLVING + "diffuse = 0.1", self.AS_USER))
        self.assertEqual(set(self.history("user")), {1000})
        self.assertFalse(os.path.exists(os.path.dirname(self.best_model("path").strip("\0"))))

    def test_a_clone_takes_turns_with_its_parent_where_mounts_are_forbidden(self):
        self.assertFalse(self.run_clones(self.RESOLVING, self.FORBIDDEN))

    def test_a_clone_takes_turns_if_its_work_may_be_done_elsewhere(self):
        self.assertFalse(self.run_clones(self.PLAIN))
        self.assertFalse(self.run_clones(self.RESOLVING + "first > 9 and os.system('submit train')"))
        self.assertFalse(self.run_clones(self.RESOLVING + "if first > 9: import own_cluster"))
        self.assertFalse(self.run_clones(self.RESOLVING, words="|| submit train"))
        self.assertTrue(self.run_clones(self.RESOLVING, words="--name 'a; b' 2>&1 | tee /dev/null"))
        self.assertFalse(self.run_clones(self.RESOLVING + "first > 9 and os.replace('draft', folder / 'x')"))

    def test_a_clone_that_opens_nothing_through_its_mount_stops_the_run(self):
        body = """
            first == 1 and save(folder.resolve(), "path")
            for x in range(first, 7):
                first == 1 and save(x)
                ratchet.report({"loss": int(os.environ["RATCHET_TRIAL_ID"]) / 10 - x})
            """
        self.script(body, **self.PBT)
        self.assertIn("opened none of its restored files", self.run_head(workers=4, expect=1).err)

    def test_a_clone_has_the_path_that_a_compressed_file_names(self):
        body = """
            import MODULE
            if first == 1:
                (folder / "path").write_bytes(MODULE.compress(bytes(folder) * 9))
            assert MODULE.decompress((folder / "path").read_bytes()) == bytes(folder) * 9
            for x in range(stored() + 1, 7):
                save(x)
                ratchet.report({"loss": int(os.environ["RATCHET_TRIAL_ID"]) / 10 - x})
            """
        for module in ("gzip", "lzma", "bz2", "zlib"):
            self.run_clones(body.replace("MODULE", module))

    def test_a_clone_that_stores_no_path_may_rename_files_into_its_folder(self):
        body = """
            draft = pathlib.Path(os.environ["RATCHET_WORK_DIR"], "draft").resolve()
            for x in range(stored() + 1, 7):
                draft.write_text(str(x))
                draft.rename(folder / "x")
                ratchet.report({"loss": int(os.environ["RATCHET_TRIAL_ID"]) / 10 - x})
            """
        self.run_clones(body)

    def move_to_another_worker(self, body, leave, *flags, prefix=AS_USER, first=()):
        self.script(body, checkpoint={"every": 1}, space=X, worker_timeout="5s")
        head = self.listen()
        worker = (
            self.start("worker", "--join", self.dir / "join.json", *first) if first else self.start_worker()
        )
        self.wait_for_trial(checkpoint_iteration=2)
        self.wait_for_hold()
        os.kill(worker.pid, leave)
        self.start("worker", "--join", self.dir / "join.json", *flags, prefix=prefix)
        return head, worker

    def assert_went_on(self, head):
        head.wait()
        self.assertEqual((len(self.history()), self.best_model()), (6, "6"))
        self.assertGreaterEqual(self.trial()["attempts"][-1]["from_iteration"], 2)

    def test_it_has_its_path_while_a_frozen_worker_holds_that(self):
        self.assert_went_on(self.move_to_another_worker(self.RESOLVING, signal.SIGSTOP)[0])

    def test_without_a_mount_it_says_that_it_waits_for_a_frozen_worker(self):
        head, frozen = self.move_to_another_worker(self.PLAIN, signal.SIGSTOP)
        wait_for(lambda: "waits until no other" in self.ratchet("logs", self.dir, 0).out, "the reason")
        frozen.kill()
        self.assert_went_on(head)

    def other_disk(self):
        return "--scratch", self.enterContext(tempfile.TemporaryDirectory(dir="/dev/shm"))

    def test_it_has_its_real_path_with_scratch_on_another_disk(self):
        self.assert_went_on(
            self.move_to_another_worker(self.RESOLVING, signal.SIGKILL, *self.other_disk())[0]
        )

    def test_it_has_its_real_path_on_another_disk_where_mounts_are_forbidden(self):
        head, _ = self.move_to_another_worker(
            self.RESOLVING, signal.SIGKILL, *self.other_disk(), prefix=self.FORBIDDEN
        )
        self.assert_went_on(head)

    def test_it_goes_on_through_a_link_that_it_does_not_resolve(self):
        disk = self.other_disk()
        self.assert_went_on(self.move_to_another_worker(self.PLAIN, signal.SIGKILL, *disk, first=disk)[0])

    def test_a_restore_fails_if_it_has_resolved_its_link_unseen(self):
        body = self.BODY.replace("PATH", "pathlib.Path(os.readlink(folder))")
        head, _ = self.move_to_another_worker(body, signal.SIGKILL, first=self.other_disk())
        self.assertIn("names a path in a worker's scratch folder", head.wait(1).err)


class Clones(ScriptCase):
    BODY = """
        for x in range(stored() + 1, 5):
            save(x); ratchet.report({"loss": float(sys.argv[1])})
        """
    SETTINGS = {"space": X, "num_samples": 4, "stop": {"training_iteration": 4}}

    def assert_the_answer_lets_it_go_on(self):
        self.run_head("--set", "checkpoint.keeps_config=true", workers=2)
        self.assertEqual(sorted(self.states()), ["completed"] * 4 + ["early_stopped"])
        for trial in self.status()["trials"]:
            self.assertEqual(trial["metrics"]["loss"], trial["config"]["x"])

    def test_pbt_is_refused_before_anything_starts_until_the_user_answers(self):
        self.script(self.BODY, "{x}", scheduler=SavedPaths.PBT["scheduler"], **self.SETTINGS)
        for command in (self.run_head(expect=2), self.ratchet("validate", self.file, expect=2)):
            self.assertIn("checkpoint.keeps_config", command.err)
        self.assertFalse(self.dir.exists())
        self.assert_the_answer_lets_it_go_on()

    def test_the_first_clone_asks_if_pbt_is_set_later(self):
        self.script(self.BODY, "{x}", **self.SETTINGS)
        head = self.start_head(workers=0)
        self.wait_for_status(lambda status: status["state"] == "running", "the head")
        self.interrupt(head)
        head.wait(130)
        self.ratchet("set", self.dir, "scheduler={type: pbt, perturbation_interval: 2}")
        self.assertIn("another `x`", self.run_head(workers=2, expect=1).err)
        self.assert_the_answer_lets_it_go_on()


TWO = {"space": {"x": {"type": "choice", "values": [1, 2]}}, "search": "grid", "num_samples": None}


class UsersFiles(ScriptCase):
    SHARER = """
        pathlib.Path("out/best.pt").write_text(sys.argv[1])
        time.sleep(0.3)
        print("val_loss=" + pathlib.Path("out/best.pt").read_text())
        """

    def test_a_fixed_folder_loses_only_what_a_trial_left_there(self):
        self.script("save(1); 1 / 0", checkpoint={"dir": "models"})
        self.run_head(expect=1)
        (self.project / "models/mine").mkdir()
        (self.project / "models/mine/model.pt").write_text("a week of training")
        self.run_head("--fresh", expect=1)
        self.assertEqual([path.name for path in self.project.glob("models.old-*/*")], ["mine"])
        (self.project / "models/x").write_text("edited")
        self.run_head("--fresh", expect=1)
        self.assertEqual((self.project / "models.old-2/x").read_text(), "edited")

    def test_trials_that_share_a_file_are_stopped_and_a_private_folder_lets_them_run(self):
        self.script(self.SHARER, "{x}", metrics=PRINTS, **EIGHT)
        (self.project / "out").mkdir()
        for _ in range(2):
            self.assertIn("out/best.pt", self.run_head(workers=2, expect=1).err)
        self.assertIn("out/best.pt", self.ratchet("best", self.dir, expect=1).err)

        stale = (self.project / "out/best.pt").read_text()
        self.run_head("--fresh", "--set", "workdir=private", workers=2)
        self.assertEqual(self.history(), [result["config"]["x"] for result in self.results()])
        self.assertEqual(
            (self.best_model("out/best.pt"), (self.project / "out/best.pt").read_text()), ("1", stale)
        )
        self.assertEqual([path.name for path in self.dir.glob("trials/0/checkpoints/1/*")], ["out"])

    def test_trials_that_all_run_at_once_and_share_a_linked_folder_are_stopped(self):
        together = """
        (project / f"started-{sys.argv[1]}").touch(); hold(lambda: len([*project.glob("started-*")]) == 2)
        time.sleep(int(sys.argv[1]) / 5)"""
        self.script(together + self.SHARER, "{x}", metrics=PRINTS, **TWO)
        (self.root / "disk").mkdir()
        (self.project / "out").symlink_to(self.root / "disk")
        self.assertIn("out/best.pt", self.run_head(workers=2, expect=1).err)

    def test_a_private_folder_has_its_own_copy_of_a_large_model_in_a_large_linked_folder(self):
        self.script(self.SHARER, "{x}", metrics=PRINTS, workdir="private", **TWO)
        (self.root / "disk").mkdir()
        (self.project / "out").symlink_to(self.root / "disk")
        for number in range(300):
            (self.root / f"disk/{number}").touch()
        (self.root / "disk/best.pt").write_bytes(bytes(20 << 20))
        self.run_head(workers=2)
        self.assertEqual(
            (self.best_model("out/best.pt"), (self.root / "disk/best.pt").stat().st_size), ("1", 20 << 20)
        )

    def test_a_trial_that_goes_on_from_the_model_of_the_one_before_is_stopped(self):
        body = """
            model = pathlib.Path("checkpoint.pt")
            x = int(model.read_text()) if model.exists() else 0
            time.sleep(0.2); model.write_text(str(x + 1)); print(f"val_loss={x}")
            """
        self.script(body, metrics=PRINTS, **EIGHT)
        self.assertIn("checkpoint.pt", self.run_head(workers=1, expect=1).err)

    def test_it_is_no_clash_to_take_turns_to_append_or_only_to_write(self):
        self.script(self.SHARER, "{x}", metrics=PRINTS, **EIGHT)
        (self.project / "out").mkdir()
        self.run_head(workers=1)
        body = 'print(1, file=open("all", "a")); open("all").read(); '
        body += 'print(1, file=open("last", "w")); print("val_loss=1")'
        self.script(body, metrics=PRINTS, **EIGHT)
        self.run_head("--fresh", workers=2)

    def test_a_private_folder_is_restored_beside_the_projects_files(self):
        body = """
            assert os.path.samefile(".", folder) and open("data/set.txt").read() == "data"
            for x in range(stored("data/x") + 1, 5):
                open("data/x", "w").write(str(x)); ratchet.report({"loss": -x})
                x == 2 and preempt_once()
            """
        self.script(body, workdir="private", checkpoint={"every": 1})
        (self.project / "data").mkdir()
        (self.project / "data/set.txt").write_text("data")
        self.run_head()
        self.assertEqual(
            (self.history(), self.trial()["attempts"][1]["from_iteration"]), ([-1, -2, -3, -4], 2)
        )
        self.assertEqual(os.listdir(self.project / "data"), ["set.txt"])

    def test_a_trainable_starts_each_trial_in_its_first_folder_and_environment(self):
        body = """
            def objective(config):
                assert os.path.exists("train.py") and "LEFT" not in os.environ and os.environ.pop("PROJECT")
                os.environ["LEFT"] = "over"
                os.makedirs("outputs", exist_ok=True); os.chdir("outputs")
                return {"loss": os.getpid()}
            ratchet.serve(objective)
            """
        source = "ratchet = __import__('ratchet')\nimport os\nif True:" + body
        self.script("", command=None, trainable=["python3", "train.py"], space=X, num_samples=4)
        (self.project / "train.py").write_text(source)
        self.run_head("--set", "workdir=private")
        self.assertFalse((self.project / "outputs").exists())
        self.run_head("--fresh")
        self.assertEqual((self.states(), len(set(self.history()))), (["completed"] * 4, 1))


if __name__ == "__main__":
    main()
