"""A head with a mirror, and what must hold wherever that is."""

import json
import shutil
import signal

from harness import X, Case
from processes import descendants, send, wait_for, wait_until_gone

LARGE = {"checkpoint_bytes": 200_000}


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class MirrorCase(Case):
    """`mirror` is the address, and every command gets `environment`."""

    def setUp(self):
        super().setUp()
        self.mirror = self.root / "mirror"
        self.environment = {}

    def start(self, *words, env=None, **options):
        return super().start(*words, env=self.environment | (env or {}), **options)

    def start_mirrored(self, *words, **options):
        return self.start_head("--mirror", self.mirror, *words, **options)

    def run_mirrored(self, *words, expect=0, **options):
        return self.start_mirrored(*words, **options).wait(expect)

    def ask(self, *words):
        return json.loads(self.ratchet(*words, "--json").out)

    def wait_for_mirror(self, condition, what, entry=""):
        def look():
            command = self.ratchet("status", f"{self.mirror}{entry}", "--json", expect=None)
            self.commands.pop()
            return command.status == 0 and condition(status := json.loads(command.out)) and status

        return wait_for(look, f"{what} in the mirror")

    def wait_for_mirrored_checkpoint(self, iteration, trial=0, entry=""):
        def holds(status):
            return any((t["id"], t["checkpoint_iteration"]) == (trial, iteration) for t in status["trials"])

        return self.wait_for_mirror(holds, f"checkpoint {iteration} of trial {trial}", entry)

    def lose(self, head):
        """Its machine goes, with every process and the folder."""
        family = [head.pid, *descendants(head.pid)]
        send(family, signal.SIGKILL)
        wait_until_gone(family)
        shutil.rmtree(self.dir)

    def model(self, source):
        out = self.root / f"model-{len(self.commands)}"
        self.ratchet("best", source, "--out", out)
        return files_in(out)


class Contract:
    """For a MirrorCase that has `cut_off()` and `reconnect()`."""

    def test_the_same_command_goes_on_after_the_head_and_its_folder_are_gone(self):
        self.write(num_samples=4, space=X | LARGE)
        held = self.probe.cue("chatter 1", "hold", trial=2, step=4)
        head = self.start_mirrored()
        self.wait_for_mirrored_checkpoint(3, trial=2)
        self.lose(head)
        held.remove()

        self.assertIn("restoring", self.run_mirrored().err)
        status = self.assert_completed(4, 6)
        self.assertEqual([self.probe.steps(trial) for trial in range(4)], [[1, 2, 3, 4, 5, 6]] * 4)
        self.assertEqual(status["mirror"], {"url": str(self.mirror), "lag_seconds": 0, "problem": None})
        self.assertEqual(self.ask("status", self.mirror)["trials"], status["trials"])
        self.assertEqual(self.ask("results", self.mirror), self.ask("results", self.dir))
        self.assertEqual(self.model(self.mirror), self.model(self.dir))

        before = files_in(self.dir / "trials")
        shutil.rmtree(self.dir)
        self.assertIn("nothing left to do", self.run_mirrored().err)
        self.assertEqual(files_in(self.dir / "trials"), before)

    def test_an_old_head_that_wakes_up_stops_and_is_never_read(self):
        self.write(steps=8, space=LARGE)
        held = self.probe.cue("hold", step=4)
        old = self.start_mirrored()
        self.wait_for_mirrored_checkpoint(3)
        frozen = [old.pid, *descendants(old.pid)]
        send(frozen, signal.SIGSTOP)
        held.remove()
        old_dir, self.dir = self.dir, self.root / "elsewhere"
        self.run_mirrored()
        results = self.results()

        send(frozen, signal.SIGCONT)
        self.assertIn("another head has taken over", old.wait(1).err)
        self.assertEqual(self.ask("results", self.mirror), results)
        again = self.ratchet("run", self.file, "--dir", old_dir, "--mirror", self.mirror, expect=1)
        self.assertIn("move that folder away", again.err)
        shutil.rmtree(self.dir)
        self.run_mirrored()
        self.assertEqual(self.results(), results)
        self.assert_completed(1, 8)

    def test_an_outage_is_a_lag_and_a_warning_and_the_mirror_catches_up(self):
        self.write(steps=8)
        first, second = self.probe.cue("hold", step=2), self.probe.cue("hold", step=7)
        head = self.start_mirrored()
        self.wait_for_mirrored_checkpoint(1)
        self.cut_off()
        first.remove()
        second.reached()
        head.says("is falling behind")
        lag = self.wait_for_status(lambda s: s["mirror"]["problem"], "the problem")["mirror"]["lag_seconds"]
        self.assertGreater(lag, 0)
        self.assertIn("with a lag of", self.ratchet("status", self.dir).out)
        self.reconnect()
        self.wait_for_mirrored_checkpoint(6)
        head.says("has caught up")
        second.remove()
        head.wait()
        self.assertEqual(self.ask("results", self.mirror), self.results())
