"""Mirrors on a real SeaweedFS and a real sshd, through rclone."""

import getpass
import shutil
import signal
import sys
from pathlib import Path

from harness import main
from mirror_case import LARGE, Contract, MirrorCase
from processes import Command, descendants, send, wait_until_gone
from servers import Gate

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("jobs", "hosts")]
from machines import SSHD, make_key, write_program  # noqa: E402
from s3 import KEYS, S3, WEED  # noqa: E402
from hosts import Host  # noqa: E402


class RemoteContract(Contract):
    def test_a_backup_resumes_as_a_mirror(self):
        self.write(space=LARGE)
        held = self.probe.cue("hold", step=4)
        head = self.start_head()
        self.wait_for_trial(checkpoint_iteration=3)
        self.ratchet("backup", self.dir, self.mirror)
        self.assertIn("not empty", self.ratchet("backup", self.dir, self.mirror, expect=2).err)
        self.lose(head)
        held.remove()
        self.run_mirrored()
        self.assert_completed(1, 6)
        self.assertEqual(self.probe.steps(0), [1, 2, 3, 4, 5, 6])

    def test_a_missing_folder_is_not_started_anew_while_the_mirror_cannot_be_reached(self):
        self.write()
        self.cut_off()
        self.assertIn("cannot begin without the mirror", self.run_mirrored(expect=1).err)
        self.assertFalse(self.dir.exists())


class OnS3(RemoteContract, MirrorCase):
    def setUp(self):
        super().setUp()
        if not WEED.exists() or not shutil.which("rclone"):
            self.skipTest("it needs SeaweedFS and rclone")
        self.s3 = S3(self.root / "s3")
        self.addCleanup(self.s3.stop)
        self.s3.put("bucket/ready", "yes")
        self.gate = Gate(self.s3.ports[0])
        self.addCleanup(self.gate.close)
        self.mirror = "s3://bucket/sweeps/it's one"
        self.environment = KEYS | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.gate.port}", "no_proxy": "*"}

    def cut_off(self):
        self.gate.is_open = False

    def reconnect(self):
        self.gate.is_open = True

    def test_training_goes_on_while_the_mirror_hangs_and_the_end_waits_for_it(self):
        self.write(space=LARGE)
        held = self.probe.cue("hold", step=2)
        head = self.start_mirrored()
        held.reached()
        self.gate.flows.clear()
        held.remove()
        head.says("waiting for the mirror")
        self.assert_completed(1, 6)
        self.gate.flows.set()
        head.wait()
        self.assertEqual(self.model(self.mirror), self.model(self.dir))


class OverSsh(RemoteContract, MirrorCase):
    def setUp(self):
        super().setUp()
        if not SSHD or not shutil.which("rclone"):
            self.skipTest("it needs sshd and rclone")
        self.host = Host(self, "store")
        self.host.run("sh", "-ec", "mount -t tmpfs tmpfs /run; mkdir -m 755 /run/sshd")
        make_key(self.root / "host_key")
        make_key(self.root / "key")
        settings = [f"HostKey {self.root}/host_key", f"AuthorizedKeysFile {self.root}/key.pub", "Port 2222"]
        settings += ["PidFile none", "StrictModes no", "UsePAM no", "Subsystem sftp internal-sftp"]
        (self.root / "sshd_config").write_text("\n".join([*settings, "ForceCommand internal-sftp", ""]))
        self.reconnect()

        # ssh finds ~/.ssh/config through the list of users, and not through HOME.
        settings = ["Host store", "HostName 127.0.0.1", "Port 2222", f"User {getpass.getuser()}"]
        (self.root / "ssh_config").write_text(
            "\n".join([*settings, f"IdentityFile {self.root}/key", "UserKnownHostsFile none", ""])
        )
        (self.root / "bin").mkdir()
        write_program(self.root / "bin/ssh", f'exec {shutil.which("ssh")} -F {self.root}/ssh_config "$@"')
        self.mirror = f"ssh://store{self.root}/far away"
        self.environment = {
            "HOME": str(self.root),
            "PATH": f"{self.root}/bin:/usr/bin:/bin",
            "SSH_AUTH_SOCK": "",
        }

    def start(self, *words, **options):
        return super().start(*words, prefix=[*self.host.prefix, f"--wd={self.root}"], **options)

    def cut_off(self):
        family = [self.sshd.pid, *descendants(self.sshd.pid)]
        send(family, signal.SIGKILL)
        wait_until_gone(family)

    def reconnect(self):
        self.sshd = Command(
            [*self.host.prefix, SSHD, "-D", "-e", "-f", self.root / "sshd_config"], self.root / "sshd"
        )
        self.sshd.says("Server listening")

    def test_a_host_whose_key_has_changed_is_not_trusted(self):
        self.write()
        self.run_mirrored()
        self.cut_off()
        (self.root / "host_key").unlink()
        make_key(self.root / "host_key")
        self.reconnect()
        self.assertIn("key mismatch", self.ratchet("status", self.mirror, expect=1).err)


if __name__ == "__main__":
    main()
