"""Experiments with a `command`: scripts that report, and scripts that cannot be edited."""

import json
import os
import signal
import textwrap

from harness import Case, ends, main
from processes import matching, wait_for

# Every script here starts with this. `ran` keeps a ledger, and `hold` waits while a gate file exists.
PRELUDE = """
import json, os, pathlib, signal, sys, time
state = pathlib.Path(os.environ["RATCHET_CHECKPOINT_DIR"]) / "epoch"

def ran(epoch):
    with open("ledger", "a") as ledger:
        print(epoch, os.getpid(), file=ledger)

def hold(epoch, unless=lambda: False):
    while os.path.exists(f"gate-{epoch}") and not unless():
        time.sleep(0.01)

def saved():
    return int(state.read_text()) if state.exists() else 0
"""
LOSS = {"loss": r"loss=(\S+)"}


class ScriptCase(Case):
    def script(self, body, gates=(), **settings):
        self.project = self.file.parent
        (self.project / "train.py").write_text(PRELUDE + textwrap.dedent(body))
        (self.project / "ledger").touch()
        for epoch in gates:
            (self.project / f"gate-{epoch}").touch()
        self.write(**{"trainable": None, "command": "python3 train.py", "stop": None} | settings)

    def ledger(self):
        return [tuple(map(int, line.split())) for line in (self.project / "ledger").read_text().splitlines()]

    def epochs(self):
        return [epoch for epoch, _ in self.ledger()]

    def reach(self, epoch, times=1):
        wait_for(lambda: self.epochs().count(epoch) >= times, f"epoch {epoch}")

    def open_gate(self, epoch):
        (self.project / f"gate-{epoch}").unlink()

    def history(self):
        return [(result["iteration"], result["metrics"]["loss"]) for result in self.results()]


class Reporting(ScriptCase):
    LOOP = """
        import ratchet
        assert saved() == int(os.environ["RATCHET_ITERATION"])
        for epoch in range(saved() + 1, 7):
            ran(epoch)
            hold(epoch)
            state.write_text(str(epoch))
            ratchet.report({"loss": 10 - epoch})
        """

    def test_a_shell_script_reports_and_nothing_past_its_stop_is_kept(self):
        loop = "while :; do i=$((i + 1)); echo $i 0 >> ledger; echo $i > {checkpoint_dir}/i; "
        self.script(
            "", command=loop + "ratchet report loss=$i other=nan; done", stop={"training_iteration": 3}
        )
        self.run_head()
        self.assertEqual(self.history(), [(1, 1), (2, 2), (3, 3)])
        self.assertEqual(self.epochs(), [1, 2, 3, 4])
        self.assertEqual((self.dir / "trials/0/checkpoints/3/i").read_text(), "3\n")
        self.assert_no_orphans()

    def test_it_resumes_after_a_kill_and_completes_when_it_exits(self):
        self.script(self.LOOP, gates=[4])
        head = self.start_head()
        self.wait_for_trial(checkpoint_iteration=3)
        self.reach(4)
        self.ratchet("kill-random-node", self.dir, "--hard")
        self.reach(4, times=2)
        self.open_gate(4)
        head.wait()
        self.assertEqual(self.epochs(), [1, 2, 3, 4, 4, 5, 6])
        self.assertEqual(self.history(), [(i, 10 - i) for i in range(1, 7)])
        self.assertEqual(
            (self.trial()["state"], ends(self.trial())), ("completed", ["worker_lost", "finished"])
        )
        self.assertIn("nothing left to do", self.run_head().err)

    def test_a_notice_lets_it_finish_its_step(self):
        self.script(self.LOOP, gates=[3], checkpoint={"every": 100})
        head = self.start_head()
        self.reach(3)
        os.kill(self.worker_pid(), signal.SIGTERM)
        head.says("has a notice")
        self.open_gate(3)
        head.wait()
        self.assertEqual(self.epochs(), [1, 2, 3, 4, 5, 6])
        self.assertEqual(ends(self.trial()), ["notice", "finished"])

    def test_a_checkpoint_has_the_iteration_at_which_it_was_written(self):
        body = self.LOOP.replace("state.write_text", "if epoch % 3 == 0: state.write_text")
        self.script(body.replace("hold(epoch)", "hold(epoch); time.sleep(0.5)"), gates=[5])
        head = self.start_head()
        self.wait_for_trial(iteration=4, checkpoint_iteration=3)
        self.ratchet("kill-random-node", self.dir, "--hard")
        self.open_gate(5)
        head.wait()
        self.assertEqual(self.history(), [(i, 10 - i) for i in range(1, 7)])

    def test_a_number_that_is_already_recorded_rolls_the_history_back(self):
        body = """
            import ratchet
            results = [(1, 5), (2, 4), (3, 1), (4, 2), (3, 6), (5, 7)]
            for number, loss in results[int(os.path.exists("again")) * 4:]:
                ran(number)
                hold(number + 10 * loss)
                state.write_text(str(number))
                ratchet.report({"loss": loss, "training_iteration": number})
            """
        self.script(body, gates=[63])
        head = self.start_head()
        self.wait_for_trial(checkpoint_iteration=4)
        head.kill()
        (self.project / "again").touch()
        self.open_gate(63)
        self.run_head()
        self.assertEqual(self.history(), [(1, 5), (2, 4), (3, 6), (5, 7)])
        best = self.best()
        self.assertEqual((best["iteration"], best["value"]), (3, 6))
        self.assertEqual(best["unsaved"], {"trial": 0, "iteration": 2, "value": 4})
        self.assertNotIn("4", self.checkpoints())

    def test_a_shutdown_script_makes_it_save_and_exit_0_and_it_is_resumed(self):
        body = """
            import ratchet
            told = []
            signal.signal(signal.SIGINT, lambda *_: told.append(1))
            for epoch in range(saved() + 1, 5):
                ran(epoch)
                hold(epoch, unless=lambda: told)
                if told:
                    state.write_text(str(epoch - 1))
                    os.kill(int(open("worker").read()), signal.SIGTERM)  # the machine's own notice follows
                    sys.exit(0)
                ratchet.report({"loss": 10 - epoch})
            """
        self.script(body, gates=[3])
        head = self.listen()
        worker = self.start_worker("--spot")
        (self.project / "worker").write_text(str(worker.pid))
        self.reach(3)
        os.kill(self.ledger()[-1][1], signal.SIGINT)
        worker.wait()
        self.open_gate(3)
        self.start_worker()
        head.wait()
        self.assertEqual(self.epochs(), [1, 2, 3, 3, 4])
        self.assertEqual(ends(self.trial()), ["notice", "finished"])

    def test_a_failing_command_gives_its_status_and_its_log(self):
        self.script("", command="ratchet report loss=0,5 || exit 7", max_failures=0)
        self.run_head(expect=1)
        self.assertRegex(self.trial()["error"], r"(?s)exited with status 7.*`loss=0,5` is not NAME=NUMBER")

    def test_one_that_exits_without_the_objective_fails(self):
        self.script("")
        self.run_head(expect=1)
        self.assertIn("never reported `loss`", self.trial()["error"])


class Values(ScriptCase):
    def test_a_value_is_always_one_word_of_text(self):
        nasty = "a b'c\"d $(touch made) `touch made`; * \\ {x} é\n"
        space = {
            "text": nasty,
            "rate": 0.1 + 0.2,
            "sizes": [64, "a b"],
            "kind": "sgd",
            "unused": {"type": "float", "low": 0, "high": 1, "when": {"on": True}},
            "on": {"type": "choice", "values": [False, True]},
        }
        words = """{text} "<{text}>" '<{text}>' "$(printf %s. {text})" {rate} {sizes} {unused} {trial_id}"""
        body = """
            json.dump([sys.argv[1:], json.loads(os.environ["RATCHET_CONFIG"])["text"]], open("words", "w"))
            os.system("ratchet report loss=1")
            """
        command = "# it's a comment\nkind=shell; python3 train.py " + words + " ${kind} $kind{kind} '{other}'"
        self.script(body, command=command, space=space, search={"type": "random", "first": [{"on": False}]})
        self.run_head()
        expected = [
            nasty,
            f"<{nasty}>",
            f"<{nasty}>",
            nasty + ".",
            "0.30000000000000004",
            '[64,"a b"]',
            "",
            "0",
        ]
        expected += ["shell", "shellsgd", "{other}"]
        self.assertEqual(json.loads((self.project / "words").read_text()), [expected, nasty])
        self.assertFalse((self.project / "made").exists())

    def test_mistakes_in_the_script_keys_are_refused(self):
        self.script("", trainable="./x", metrics={"acc": "(a)(b)", "f1": "("}, checkpoint={"dir": "./"})
        said = self.run_head(expect=2).err
        for part in ("takes the place of", "one group", "regular expression", "no pattern for", "is emptied"):
            self.assertIn(part, said)


class Unedited(ScriptCase):
    EACH_EPOCH = """
        for epoch in range(saved() + 1, 7):
            ran(epoch)
            hold(epoch)
            print(f"epoch {epoch}: loss={10 - epoch}, acc={epoch}%")
            state.write_text(str(epoch))
        """

    def test_it_saves_each_epoch_and_reads_its_start_from_the_file(self):
        self.script(self.EACH_EPOCH, gates=[4], metrics=LOSS | {"acc": r"acc=(\S+)"})
        head = self.start_head()
        self.wait_for_trial(checkpoint_iteration=3)
        self.ratchet("kill-random-node", self.dir, "--hard")
        self.reach(4, times=2)
        self.open_gate(4)
        head.wait()
        self.assertEqual(self.epochs(), [1, 2, 3, 4, 4, 5, 6])
        self.assertEqual(self.history(), [(i, 10 - i) for i in range(1, 7)])
        self.assertEqual([result["metrics"]["acc"] for result in self.results()], [1, 2, 3, 4, 5, 6])
        self.assertEqual((self.dir / "trials/0/checkpoints/6/epoch").read_text(), "6")
        self.assertIn("epoch 5: loss=5", self.ratchet("logs", self.dir, 0).out)

    def test_it_catches_sigint_finishes_its_step_saves_and_exits_0(self):
        body = """
            told = []
            signal.signal(signal.SIGINT, lambda *_: told.append(1))
            for epoch in range(saved() + 1, 7):
                ran(epoch)
                hold(epoch, unless=lambda: told)
                print(f"loss={10 - epoch}")
                if told:
                    state.write_text(str(epoch))
                    sys.exit(0)
            """
        self.script(body, gates=[3], metrics=LOSS, command="cd . && python3 train.py; echo after")
        head = self.start_head()
        self.reach(3)
        self.wait_for_trial(iteration=2)
        self.ratchet("kill-random-node", self.dir)
        head.wait()
        self.assertEqual(self.epochs(), [1, 2, 3, 4, 5, 6])
        self.assertEqual(self.history(), [(i, 10 - i) for i in range(1, 7)])
        self.assertEqual((ends(self.trial()), self.trial()["failures"]), (["notice", "finished"], 0))

    def test_one_that_saves_only_on_sigint_is_saved_at_its_stop(self):
        body = """
            told = []
            signal.signal(signal.SIGINT, lambda *_: told.append(1))
            print("loss=2\\nloss=1")
            hold(3, unless=lambda: told)
            state.write_text("2")
            """
        self.script(body, gates=[3], metrics=LOSS, stop={"training_iteration": 2}, step_timeout="3s")
        self.run_head()
        self.assertEqual(self.checkpoints(), ["2.1"])  # It may hold a part of the next epoch.

    def test_a_save_just_before_a_result_belongs_to_that_result(self):
        body = """
            for epoch in range(1, 5):
                hold(epoch)
                state.write_text(str(epoch))
                os.utime(state, (time.time() + 1, time.time() + 1))  # no delay can make it look earlier
                ran(epoch)
                hold(f"{epoch}-evaluated")
                print(f"loss={abs(epoch - 3)}")
            """
        self.script(body, gates=[2, 3, 4, "3-evaluated"], metrics=LOSS)
        head = self.start_head()
        for epoch in (1, 2):
            self.wait_for_trial(checkpoint_iteration=epoch)
            self.open_gate(epoch + 1)
        self.reach(3)
        self.open_gate("3-evaluated")
        self.wait_for_trial(checkpoint_iteration=3)
        self.open_gate(4)
        head.wait()
        self.best("--out", self.root / "best")
        self.assertEqual((self.root / "best/epoch").read_text(), "3")

    def test_results_past_a_stop_are_dropped_and_a_pattern_can_number_them(self):
        patterns = LOSS | {"training_iteration": r"epoch (\d+)"}
        body = 'for epoch in range(2, 20, 2): print(f"epoch {epoch} loss={epoch}", end="\\r")'
        self.script(body, metrics=patterns, stop={"training_iteration": 6})
        self.run_head()
        self.assertEqual(self.history(), [(2, 2), (4, 4), (6, 6)])

    def test_a_fixed_folder_is_restored_and_the_users_files_in_it_are_kept(self):
        body = 'state = pathlib.Path("out/epoch")\n' + textwrap.dedent(self.EACH_EPOCH)
        self.script(body, gates=[4], metric=None, mode=None, checkpoint={"dir": "out"})
        (self.project / "out").mkdir()
        (self.project / "out/epoch").write_text("5")
        head = self.start_head()
        self.reach(4)
        wait_for(lambda: "3" in map(self.text, matching(self.dir, "trials/0/*/*/epoch")), "a copy")
        head.signal(signal.SIGINT)
        head.wait(130)
        (self.project / "out/epoch").unlink()
        self.open_gate(4)
        self.run_head()
        self.assertEqual(self.epochs(), [1, 2, 3, 4, 4, 5, 6])
        self.assertEqual(self.trial()["state"], "completed")
        self.assertEqual((self.project / "out.old-1/epoch").read_text(), "5")

    @staticmethod
    def text(path):
        try:
            return path.read_text()
        except FileNotFoundError:
            return None


if __name__ == "__main__":
    main()
