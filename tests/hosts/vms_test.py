"""The ways of a cloud's VMs: their first boot, their zones, and requests that are cut short."""

import fcntl
import json
import signal
from pathlib import Path

import yaml
from gcp_test import RAY_FILE, GcpCase
from harness import main
from machines import write_program
from processes import matching, wait_for

# Debian's own begins so.
BASHRC = "case $- in *i*) ;; *) return ;; esac\n"


def runs(machine, *words):
    def words_of(pid):
        return [path.read_text().split("\0")[:-1] for path in matching(Path("/proc"), f"{pid}/cmdline")]

    return any([list(words)] == words_of(pid) for pid in machine.processes())


class FirstBoot(GcpCase):
    def make_machine(self, **keys):
        self.make_cloud(1, **{"min_workers": 0, "max_workers": 1} | keys)
        return self.machines[0]

    def wait_behind_apt(self, machine, *pause):
        with open(machine.apt_lock) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            head = self.start_on_cluster()
            wait_for(lambda: runs(machine, *pause), "it to wait for apt")
        head.wait()
        self.assertEqual(len(self.cloud.inserted), 1)
        return (machine.folder / "apt-get.log").read_text()

    def test_rsync_is_installed_when_apt_is_free(self):
        machine = self.make_machine()
        machine.run("mount", "--bind", "/dev/null", "/usr/bin/rsync")
        self.assertIn("install -y rsync", self.wait_behind_apt(machine, "sleep", "2"))

    def test_set_up_commands_wait_for_apt(self):
        self.assertIn("libtorch", self.wait_behind_apt(self.make_machine(), "sleep", "1"))

    def test_what_is_added_to_bashrc_reaches_later_commands_and_trials(self):
        commands = [
            "mkdir conda; echo 'echo 0.25' >conda/pip; chmod +x conda/pip",
            """echo 'export PATH="$HOME/conda:$PATH"' >> ~/.bashrc""",
            'test "$(pip)" = 0.25',
        ]
        (self.make_machine(setup_commands=commands).home / ".bashrc").write_text(BASHRC)
        self.write(steps=1, trainable=None, command='ratchet report loss="$(pip)"')
        self.start_on_cluster().wait()
        self.assertEqual(self.best()["value"], 0.25)

    def test_a_worker_waits_for_its_gpu_driver(self):
        machine = self.make_machine()
        machine.own_devices()
        machine.own_disk(Path("/sys/bus/pci/devices"))
        machine.run("sh", "-c", "cd /sys/bus/pci/devices; mkdir card; echo 0x10de >card/vendor")
        write_program(
            self.root / "bin/nvidia-smi",
            'cd "$MACHINE" || exit; touch asked; [ -e driver ] && touch /dev/nvidiactl /dev/nvidia0',
        )
        opens = "exec 9</dev/nvidiactl; ratchet report loss=$CUDA_VISIBLE_DEVICES"
        self.write(steps=1, trainable=None, command=opens, resources={"gpu": 1})
        head = self.start_on_cluster()
        wait_for((machine.folder / "asked").exists, "a look for the driver")
        (machine.folder / "driver").touch()
        self.assertNotIn("on the CPU", head.wait().err)
        self.assertEqual(self.best()["value"], 0)

        self.write(trainable="./train", resources={"gpu": 1})
        self.dir = self.root / "without"
        self.assertIn("seems to train on the CPU", self.start_on_cluster().wait().err)


class Requests(GcpCase):
    def test_a_throttled_look_deletes_nothing(self):
        self.make_cloud(1, min_workers=0, max_workers=1)
        self.cloud.throttled = 4
        self.start_on_cluster().wait()
        self.assertEqual((len(self.cloud.inserted), self.cloud.throttled, self.cloud.vms), (1, 0, {}))

    def test_a_full_zone_is_passed_over(self):
        node = yaml.safe_load(RAY_FILE.read_text())["worker_nodes"]
        types = {"t4": {"zones": ["us-central1-a", "us-central1-f"], "node": node}}
        self.make_cloud(1, min_workers=0, max_workers=1, worker_types=types)
        self.cloud.full_zones.add("us-central1-a")
        self.assertIn("as t4 in us-central1-f\n", self.start_on_cluster().wait().err)
        self.assertEqual((len(self.cloud.inserted), self.cloud.vms), (2, {}))

    def test_a_steady_vm_exports_with_its_service_account(self):
        node = yaml.safe_load(RAY_FILE.read_text())["worker_nodes"] | {"scheduling": {}}
        self.make_cloud(1, min_workers=0, max_workers=1, worker_nodes=node)
        write_program(self.root / "bin/rclone", 'env >"$MACHINE/told"')
        self.file.write_text(json.dumps({"run": "touch /out/model", "export": {"/out": "gs://bucket/x"}}))
        self.start_on_cluster().wait()
        self.assertIn("RCLONE_GCS_ENV_AUTH=true", (self.machines[0].folder / "told").read_text())
        self.assertIn("devstorage.read_write", self.cloud.inserted[0]["serviceAccounts"][0]["scopes"][0])

    def stall(self, start):
        """Returns the command and the name of its VM, which is being inserted."""
        self.cloud.stalls = True
        command = start()
        wait_for(lambda: self.cloud.inserts, "an insert")
        return command, self.cloud.inserted[-1]["name"]

    def assert_releases(self, command, name, status):
        command.says(name)
        self.cloud.stalls = False
        command.wait(status)
        self.assertEqual((self.cloud.inserts, self.cloud.vms), ({}, {}))

    def test_no_interruption_leaves_a_vm_that_is_being_inserted(self):
        self.make_cloud(1, min_workers=0, max_workers=1)
        for start in (self.start_on_cluster, lambda: self.start("up", self.cluster_file)):
            command, name = self.stall(start)
            self.interrupt(command)
            self.assert_releases(command, name, 128 + signal.SIGINT)

            command, name = self.stall(start)
            command.kill()
            self.assert_releases(self.start("down", self.cluster_file), name, 0)


if __name__ == "__main__":
    main()
