"""`ratchet.tune` through kills, pauses and signals."""

import os
import pty
import shutil
import signal
import threading
from contextlib import suppress

from harness import ends, main, spans
from processes import descendants, send, wait_for, wait_until_gone
from python_case import PythonCase

TRAIN = """
def train(config):
    state = ratchet.checkpoint_dir() / "state"
    loss = float(state.read_text()) if state.exists() else 64.0 * config["x"]
    for epoch in range(ratchet.iteration(), 6):
        note("epoch", epoch)
        if epoch == 3:
            gate("go")
        loss /= 2
        {}
        {}
    return {{"test": -loss}}
"""
SAVE, REPORT = "state.write_text(repr(loss))", 'ratchet.report({"loss": loss})'
ONE = (
    TRAIN.format(SAVE, REPORT) + 'ratchet.tune(train, **GRID, num_samples=1, stop={"training_iteration": 6})'
)
HISTORY = [32, 16, 8, 4, 2, 1]

ENDLESS = """
def train(config):
    state = ratchet.checkpoint_dir() / "state"
    for epoch in range(int(state.read_text()) if state.exists() else 0, 10**9):
        note("epoch", epoch)
        if epoch == 3:
            gate("go")
        state.write_text(str(epoch + 1))
        ratchet.report({"loss": epoch})
        if os.path.exists(os.environ["OUTSIDE"] + "/end"):
            break
ratchet.tune(train, **GRID, num_samples=1)
"""


class Interruptions(PythonCase):
    def held_at_epoch_3(self, text=ONE, **options):
        script = self.start_script(text, **options)
        self.wait_for_note("epoch 3", script)
        self.wait_for_status(lambda status: status["trials"][0]["checkpoint_iteration"], "a checkpoint")
        return script

    def assert_goes_on(self):
        """The step that was running has been saved, and none is run twice."""
        saved = self.trial()["checkpoint_iteration"]
        self.assertEqual((self.status()["state"], self.trial()["iteration"]), ("interrupted", saved))
        self.assertGreaterEqual(saved, 4)
        self.open_gate("end")
        self.script(ENDLESS)
        epochs = range(saved + 1)
        self.assertEqual((self.history(), self.ledger()), ([*epochs], [f"epoch {n}" for n in epochs]))
        self.assert_nothing_is_left()

    def test_a_hard_kill_whichever_comes_first_of_the_save_and_the_report(self):
        for order in ((SAVE, REPORT), (REPORT, SAVE)):
            text = ONE.replace(TRAIN.format(SAVE, REPORT), TRAIN.format(*order)).replace(
                "GRID,", "GRID, fresh=True,"
            )
            script = self.held_at_epoch_3(text)
            self.ratchet("kill-random-node", self.dir, "--hard")
            self.open_gate("go")
            script.wait()
            self.assertEqual((self.history(), ends(self.trial())), (HISTORY, ["worker_lost", "finished"]))
            self.assertGreater(spans(self.trial())[1][0], 0)
            self.assertEqual(self.trial()["metrics"]["test"], -1)
            with open(self.best()["checkpoint"] + "/state") as state:
                self.assertEqual(state.read(), "1.0")
            (self.root / "go").unlink()
            (self.root / "ledger").write_text("")

    def test_pauses_of_a_scheduler(self):
        self.open_gate("go")
        settings = 'scheduler="auto", stop={"training_iteration": 6}, workers=1'
        self.script(TRAIN.format(SAVE, REPORT) + f"ratchet.tune(train, **GRID, {settings})")
        self.assertEqual((self.history(), self.best()["value"]), (HISTORY, 1))
        self.assertIn("paused", ends(self.trial()))

    def interrupt_by(self, send):
        script = self.held_at_epoch_3(ENDLESS)
        send(script)
        script.says("saving the running trials")
        self.open_gate("go")
        self.assertIn("KeyboardInterrupt", script.wait(-signal.SIGINT).err)
        self.assert_nothing_is_left()
        self.assert_goes_on()

    def test_ctrl_c(self):
        self.interrupt_by(self.interrupt)

    def test_an_interrupt_of_python_alone(self):
        self.interrupt_by(lambda script: script.signal(signal.SIGINT))

    def test_a_second_ctrl_c_does_not_wait(self):
        script = self.held_at_epoch_3()
        self.interrupt(script)
        script.says("saving the running trials")
        script.signal(signal.SIGINT)
        script.wait(-signal.SIGINT)
        self.assert_nothing_is_left()

    def test_python_is_killed(self):
        self.held_at_epoch_3(ENDLESS).kill()
        self.open_gate("go")
        self.assert_no_orphans()
        self.assertEqual(len(list(self.project.glob(".ratchet-function-*"))), 1)
        self.assert_goes_on()

    def test_a_second_call_in_the_same_folders_harms_nothing(self):
        script = self.held_at_epoch_3()
        self.assertIn("ratchet.InputError", self.script(ONE, expect=1).err)
        self.ratchet("kill-random-node", self.dir, "--hard")
        self.open_gate("go")
        script.wait()
        self.assertEqual(self.history(), HISTORY)

    def test_a_terminal_has_the_live_table(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        shown = bytearray()

        def read():
            with suppress(OSError):
                while True:
                    shown.extend(os.read(ours, 4096))

        threading.Thread(target=read, daemon=True).start()
        script = self.held_at_epoch_3(stderr=theirs, env={"TERM": "xterm"})
        os.close(theirs)
        wait_for(lambda: b"\x1b[J" in shown and b"running" in shown, "the table")
        self.open_gate("go")
        self.assertEqual(script.wait().out, "")
        wait_for(lambda: b"Best: trial 0, loss=1 at iteration 6" in shown, "the summary")

    def test_it_goes_on_from_its_mirror_in_another_copy_of_the_project(self):
        text = """
            def train(config):
                state = ratchet.checkpoint_dir() / "epoch"
                for epoch in range(int(state.read_text()) + 1 if state.exists() else 1, 5):
                    if (config["x"], epoch) == (2, 3):
                        gate("go")
                    note(config["x"], epoch)
                    state.write_text(str(epoch))
                    ratchet.report({"loss": config["x"] / epoch})

            results = ratchet.tune(train, workers=1, mirror=os.environ["OUTSIDE"] + "/mirror", **GRID)
            print(json.dumps([len(trial.history) for trial in results.trials]))
            """
        script = self.start_script(text)
        self.wait_for_trial(1, checkpoint_iteration=2)
        self.wait_for_status(lambda status: status["mirror"]["lag_seconds"] == 0, "the mirror")
        family = [script.pid, *descendants(script.pid)]
        send(family, signal.SIGKILL)
        wait_until_gone(family)
        shutil.rmtree(self.dir)
        self.project = self.root / "elsewhere"
        self.open_gate("go")
        self.assertEqual(self.printed(text), [4, 4, 4])
        self.assertEqual(len(self.ledger()), 12)


if __name__ == "__main__":
    main()
