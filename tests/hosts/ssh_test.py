"""The ssh provider, on real sshds."""

import json
import os
import shutil
import subprocess
import unittest

from harness import PROBE, RATCHET, ends, main
from machines import HostContract, LaptopCase, make_key, write_program


class SshCase(LaptopCase):
    def make_hosts(self, count, *sshd_settings):
        """The user's ssh config knows them by their names."""
        public_key = make_key(self.home / "key")
        self.make_machines(count)
        (self.home / "known").write_text("* " + self.host_key)
        config = f"User ubuntu\nIdentityFile {self.home}/key\nUserKnownHostsFile {self.home}/known\n"
        config += "ExitOnForwardFailure yes\nLocalForward /no/such/folder/socket localhost:8888\n"
        for machine in self.machines:
            config += f"Host {machine.name}\nHostName {machine.address}\n"
            machine.admit(public_key)
            machine.start_sshd(*sshd_settings)
        (self.home / "ssh config").write_text(config)
        return self.machines

    def write_ssh(self, hosts=None, tunnel=None, **keys):
        provider = {"type": "ssh", "hosts": hosts or [m.name for m in self.machines], "tunnel": tunnel}
        self.write_cluster(provider, **{"auth": {"ssh_config": "~/ssh config"}, "worker": {"cpu": 1}} | keys)


class Ssh(SshCase):
    def test_old_copies_of_ratchet_go_unless_they_are_in_use(self):
        (machine,) = self.make_hosts(1)
        for folder in (self.home / ".ratchet", machine.home / ".ratchet"):
            for number in range(1, 7):
                (folder / f"bundle-{number}/libexec").mkdir(parents=True)
                (folder / f"bundle-{number}/libexec/ratchet").touch()
                os.utime(folder / f"bundle-{number}", (number, number))
        elsewhere = machine.home / ".ratchet/other/workers/another-host/one"
        elsewhere.mkdir(parents=True)
        (elsewhere / "worker").write_text(f"exec {machine.home}/.ratchet/bundle-1/bin/ratchet worker\n")
        (machine.home / ".ratchet/other/ratchet").symlink_to(machine.home / ".ratchet/bundle-2")
        self.write_ssh()
        self.write(steps=1)
        self.start_on_cluster().wait()
        for home, kept in ((self.home, "56"), (machine.home, "1256")):
            self.assertEqual("".join(sorted(path.name[-1] for path in home.glob(".ratchet/bundle-?"))), kept)

    def test_a_host_gets_ratchet_its_files_and_its_set_up(self):
        (machine,) = self.make_hosts(1)
        (machine.home / ".profile").write_text("echo Welcome; cd /\n")
        data = self.project / "data"
        for name in ("kept", ".git/config", "big.tmp"):
            (data / name).parent.mkdir(exist_ok=True)
            (data / name).write_text(name)
        (data / ".gitignore").write_text("*.tmp\n")
        shutil.copy(PROBE, self.project / "built")
        self.write_ssh(
            file_mounts={"./train": "built", "~/it's $here/data/": "./data"},
            rsync_exclude=["**/.git"],
            rsync_filter=[".gitignore"],
            initialization_commands=["test ! -e train && echo first >>order"],
            setup_commands=["cd / && cat && echo second >>~/order"],
            worker_setup_commands=["test -x train && echo third >>order"],
            setup=[f"export PROBE_DIR={self.probe.folder}"],
        )
        self.write(trainable="./train")
        self.file.write_text(json.dumps(json.loads(self.file.read_text()) | {"env": {}}))
        cue = self.probe.cue("hold", step=2)
        head = self.start_on_cluster()
        cue.reached()
        self.assertEqual([worker["host"] for worker in self.status()["workers"]], [machine.name])
        listening = subprocess.run([*self.laptop.prefix, "ss", "-Hltn"], capture_output=True, check=True)
        self.assertEqual(listening.stdout, b"")
        cue.remove()
        head.wait()

        self.assert_completed(1, 6)
        self.assertEqual((machine.home / "order").read_text().split(), ["first", "second", "third"])
        copied = sorted(path.name for path in (machine.home / "it's $here/data").iterdir())
        self.assertEqual(copied, [".gitignore", "kept"])
        self.assert_idle([machine])
        self.assertEqual(list(self.root.glob("tmp/ratchet-tunnel-*")), [])

    def test_silent_refusing_and_broken_hosts_are_passed_over(self):
        silent, broken, good = self.make_hosts(3)
        silent.stop_hearing(self.laptop)
        hosts = [silent.name, self.laptop.address, broken.name, good.name]
        self.write_ssh(hosts, setup_commands=[f'test "$(uname -n)" = {good.name} || ls /no/such/driver'])
        self.write()
        head = self.start_on_cluster().wait()
        self.assert_completed(1, 6)
        self.assertIn("/no/such/driver", head.err)
        self.assert_idle(self.machines)

    def test_the_status_says_why_no_host_is_free(self):
        self.make_hosts(1, "AllowStreamLocalForwarding no")
        self.write_ssh([self.laptop.address])
        self.write()
        head = self.start_on_cluster()
        self.wait_for_reason("Connection refused")
        head.kill()
        self.write_ssh()
        self.start_on_cluster()
        self.wait_for_reason("set `tunnel: false`")

    def test_a_trial_moves_on_from_a_host_that_goes_away(self):
        first, second = self.make_hosts(2)
        self.write_ssh(max_workers=1)
        self.write()
        cue = self.probe.cue("hold", step=3)
        head = self.start_on_cluster()
        cue.reached()
        lost = first if first.workers() else second
        lost.sshd.kill()
        lost.cut_power()
        cue.remove()
        head.wait()
        self.assertEqual(ends(self.assert_completed(1, 6)["trials"][0]), ["worker_lost", "finished"])
        self.assertIn("Connection refused", self.ratchet("down", self.cluster_file).err)

    def test_a_missing_library_is_named(self):
        self.make_hosts(1)
        self.write_ssh()
        self.write(trainable=str(RATCHET), max_failures=0)  # a program that needs ZeroMQ
        head = self.start_on_cluster().wait(1)
        self.assertIn("libzmq", head.err)
        self.assertIn("libzmq", self.trial()["error"])

    def test_another_head_leaves_a_worker_to_its_own(self):
        self.make_hosts(2)
        self.write_ssh()
        self.write()
        cue = self.probe.cue("hold", step=3)
        first = self.start_on_cluster()
        cue.reached()
        self.write(steps=2)
        self.ratchet("run", self.file, "--dir", self.root / "second", "--cluster", self.cluster_file)
        cue.remove()
        first.wait()
        self.assertEqual(ends(self.trial()), ["finished"])

    def test_without_a_tunnel_workers_dial_the_head_and_no_key_is_shown(self):
        (machine,) = self.make_hosts(1, "DisableForwarding yes")
        self.write_ssh(tunnel=False)
        self.write()
        cue = self.probe.cue("hold", step=2)
        head = self.start_head(
            "--cluster", self.cluster_file, "--advertise", self.laptop.address, workers=None
        )
        cue.reached()
        key = json.loads((self.dir / "join.json").read_text())["client_secret_key"]
        (folder,) = machine.workers()
        self.assertEqual(folder.stat().st_mode & 0o777, 0o700)
        commands = " ".join(map(command_of, machine.processes()))
        self.assertIn(f"--advertise {machine.address}", commands)
        self.assertNotIn(key, commands + (folder / "log").read_text() + head.err)
        cue.remove()
        head.wait()

    def test_an_image_runs_the_worker_in_a_container(self):
        if not (podman := shutil.which("podman")):
            raise unittest.SkipTest("it needs podman")
        (machine,) = self.make_hosts(1)
        store = f"--root {self.root}/containers --runroot /run/containers --storage-driver vfs"
        write_program(self.root / "bin/podman", f'exec {podman} {store} --cgroup-manager cgroupfs "$@"')
        self.import_image(machine, "localhost/only-a-shell")
        limits = "--pull never --ulimit nofile=1024:1024 --ulimit nproc=1024:1024"
        docker = {"image": "localhost/only-a-shell", "use_podman": True, "run_options": [limits]}
        self.write_ssh(docker=docker, setup_commands=["test ! -e /etc/debian_version"])
        script = "test ! -e /usr/bin/python3 && ratchet report loss=0.25"
        self.write(steps=1, trainable=None, command=script)
        self.start_on_cluster().wait()
        self.assertEqual(self.best()["value"], 0.25)
        self.assert_idle([machine])

    def import_image(self, machine, name):
        shell = shutil.which("dash")
        needs = subprocess.run(["ldd", shell], capture_output=True, text=True, check=True).stdout.split()
        for source, path in [(shell, "/bin/sh"), *((word, word) for word in needs if word.startswith("/"))]:
            (self.root / f"image{path}").parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, self.root / f"image{path}")
        archive = shutil.make_archive(self.root / "image", "tar", self.root / "image")
        machine.spawn(self.root / "bin/podman", "import", archive, name).wait()


class SshContract(HostContract, SshCase):
    def setUp(self):
        super().setUp()
        self.make_hosts(2)
        self.write_ssh()
        self.take_cluster_file()

    def holdings(self):
        return {folder.name for machine in self.machines for folder in machine.workers()}


def command_of(pid):
    try:
        with open(f"/proc/{pid}/cmdline") as file:
            return file.read().replace("\0", " ")
    except OSError:
        return ""


if __name__ == "__main__":
    main()
