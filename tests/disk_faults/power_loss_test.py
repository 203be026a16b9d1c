"""The head's folder is on ext4 in an image file. A copy of the image has only what had reached the disk."""

import os
import subprocess
import tempfile
import unittest

from faulty_disk import LARGE, SMALL, DiskCase
from harness import main
from hosts import Host


class PowerLoss(DiskCase):
    def setUp(self):
        super().setUp()
        self.host = Host(self, "head")
        if not os.access("/dev/loop-control", os.W_OK):
            raise unittest.SkipTest("there are no loop devices")
        self.mount_point = self.root / "disk"
        self.mount_point.mkdir()
        self.dir = self.mount_point / "results" / "experiment"
        self.image = self.root / "image"
        self.mounted = False

    def mount(self, image):
        if self.mounted:
            self.host.run("umount", self.mount_point)
        self.host.run("mount", "-o", "loop,commit=3600,noauto_da_alloc", image, self.mount_point)
        self.mounted = True

    def run_on_faulty_disk(self, *fault):
        self.image.unlink(missing_ok=True)
        subprocess.run(["mkfs.ext4", "-q", "-b", "4096", self.image, "32M"], check=True, capture_output=True)
        self.mount(self.image)
        return super().run_on_faulty_disk(*fault, prefix=self.host.prefix)

    def lose_power(self):
        """What is left becomes the test's own folder, outside the host."""
        after = self.root / "image-after"
        subprocess.run(["cp", self.image, after], check=True)
        self.mount(after)
        subprocess.run(["cp", "-a", f"{self.host.path(self.mount_point)}/.", self.mount_point], check=True)

    def check(self, checkpoint_bytes, patterns):
        self.write_experiment(checkpoint_bytes)
        for head, _, failed in self.each_fault(patterns, "death"):
            with self.subTest(failed):
                self.lose_power()
                self.assert_finishes(self.assert_opens(head))

    def test_before_each_sync_with_small_checkpoints(self):
        self.check(SMALL, {"datasync *": 1, "sync *": 3})

    def test_before_each_sync_with_large_checkpoints(self):
        self.check(LARGE, {"datasync *": 2, "sync *": 5})

    def test_after_the_run_has_ended(self):
        self.write_experiment(LARGE)
        head, _ = self.run_on_faulty_disk()
        self.host.path(self.dir / "unsynced").write_text("text")
        self.lose_power()
        self.assertFalse((self.dir / "unsynced").exists())
        self.assertEqual(self.status()["state"], "finished")
        self.assert_finishes(self.assert_opens(head))


if __name__ == "__main__":
    tempfile.tempdir = "/dev/shm"
    main()
