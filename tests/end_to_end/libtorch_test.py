"""The Fashion-MNIST example, on a few made-up images."""

import os
import random
import struct
import unittest
from pathlib import Path

from harness import BUILD, Case, ends, main

EXAMPLE = Path(os.environ.get("FASHION_MNIST", BUILD / "examples/fashion_mnist/fashion_mnist"))


@unittest.skipUnless(EXAMPLE.exists(), "the example needs LibTorch")
class LibTorch(Case):
    def write_images(self, count=120, side=12):
        dice = random.Random(3)
        folder = self.file.parent
        images = struct.pack(">4I", 0x803, count, side, side) + dice.randbytes(count * side * side)
        labels = struct.pack(">2I", 0x801, count) + bytes(dice.randrange(10) for _ in range(count))
        (folder / "train-images-idx3-ubyte").write_bytes(images)
        (folder / "train-labels-idx1-ubyte").write_bytes(labels)

    def values(self):
        return [(r["iteration"], r["metrics"]["loss"], r["metrics"]["mean_accuracy"]) for r in self.results()]

    def test_same_answer_when_a_libtorch_trial_is_killed_twice(self):
        """Nothing can hold this trainable up, so it runs without end. A notice may land inside a step."""
        self.write_images()
        space = {"data": ".", "lr": 0.01, "lr_decay": 0.999, "channels": 4, "batch_size": 16}
        self.write(1_000_000, trainable=str(EXAMPLE), space=space, checkpoint={"every": 3}, max_failures=0)
        head = self.start_head()

        def let_attempt_run(number):
            def has_run(status):
                attempts = status["trials"][0]["attempts"][number:] if status["trials"] else []
                return attempts and attempts[0]["to_iteration"] >= attempts[0]["from_iteration"] + 8

            self.wait_for_status(has_run, f"attempt {number} to run 8 steps")

        for number, flags in enumerate((["--hard"], ["--hard"], [])):
            let_attempt_run(number)
            self.ratchet("kill-random-node", self.dir, *flags)
        let_attempt_run(3)
        self.interrupt(head)
        head.wait(130)
        trial = self.trial()
        self.assertEqual(ends(trial), ["worker_lost", "worker_lost", "notice", "paused"])
        self.assertTrue(all(attempt["from_iteration"] > 0 for attempt in trial["attempts"][1:]))
        killed = self.values()
        self.assertEqual(len({loss for _, loss, _ in killed[:10]}), 10)

        self.run_head(
            "--fresh", "--set", f"stop.training_iteration={len(killed)}", "--set", "checkpoint.every=never"
        )
        self.assertEqual(self.values(), killed)

    def test_the_tradeoff_example_has_a_model_for_every_member_after_a_kill(self):
        self.write_images()
        changes = [
            f"space.data={self.file.parent}",
            "space.batches_per_iteration=3",
            "num_samples=8",
            "require=",
        ]
        words = [word for change in changes for word in ("--set", change)]
        head = self.start(
            "run", EXAMPLE.with_name("tradeoff.yaml"), "--dir", self.dir, "--workers", 2, *words
        )
        self.wait_for_status(lambda status: any(trial["iteration"] for trial in status["trials"]), "a result")
        self.ratchet("kill-random-node", self.dir, "--hard")
        head.wait()
        for member in self.best()["front"]:
            self.assertEqual(list(member["values"]), ["mean_accuracy", "latency_ms"])
            self.assertTrue(any(Path(member["checkpoint"]).iterdir()))


if __name__ == "__main__":
    main()
