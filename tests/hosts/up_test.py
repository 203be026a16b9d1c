"""The local provider, `up` and `down` on this machine, and mistakes in the keys of hosts."""

import json
import os
import shutil
import signal

from harness import main
from machines import HostContract, LaptopCase
from processes import descendants, matching, wait_for

DISK = {"boot": True, "initializeParams": {"sourceImage": "debian"}}
GCP = {"type": "gcp", "project_id": "p", "availability_zone": "z"}
VM = {"machineType": "e2-small", "disks": [DISK]}


class UpAndDown(LaptopCase):
    def head_pid(self):
        return int((self.head_folder / "head.lock").read_text().split()[0])

    def test_down_saves_the_trials_and_the_next_up_goes_on(self):
        self.write_cluster("local", worker={"cpu": 1})
        self.write()
        self.dir = self.head_folder / "tune"
        ups = [self.start("up", self.cluster_file) for _ in range(2)]
        self.assertEqual([up.wait().out for up in ups], [f"{self.head_folder}\n"] * 2)
        cue = self.probe.cue("await_notice", step=3)
        self.ratchet("submit", self.file, "--head", self.cluster_file)
        cue.reached()
        self.ratchet("down", self.cluster_file)
        self.assert_no_orphans()
        self.assertEqual(self.ask("status", self.cluster_file)["trials"][0]["checkpoint_iteration"], 3)

        self.ratchet("up", self.cluster_file)
        self.wait_for_trial(state="completed")
        self.ratchet("down", self.cluster_file)
        self.assertEqual(self.probe.steps(0), [1, 2, 3, 4, 5, 6])

    def test_down_needs_neither_the_head_nor_its_folder(self):
        self.write_cluster("local", min_workers=2)
        self.assertEqual(self.ask("down", self.cluster_file)["released"], [])
        self.ratchet("up", self.cluster_file)
        wait_for(lambda: len(matching(self.home, ".ratchet/sweep/workers/*/*/started")) == 2, "two workers")
        os.kill(self.head_pid(), signal.SIGKILL)
        shutil.rmtree(self.head_folder)
        self.assertEqual(len(self.ask("down", self.cluster_file)["released"]), 2)
        self.assert_no_orphans()
        self.assertFalse(self.head_folder.exists())

    def workers(self, count):
        def look():
            started = matching(self.home, ".ratchet/sweep/workers/*/*/started")
            return len(started) == count and {path.parent.name for path in started}

        return wait_for(look, f"{count} workers")

    def test_a_copy_of_a_project_is_another_cluster(self):
        self.write_cluster("local", min_workers=1)
        self.ratchet("up", self.cluster_file)
        first = self.workers(1)
        copy = shutil.copytree(self.project, self.root / "copy") / self.cluster_file.name
        self.assertEqual(self.ask("down", copy)["released"], [])
        self.ratchet("up", copy)
        self.workers(2)
        self.ratchet("down", copy)
        self.assertEqual(self.workers(1), first)

    def test_two_files_of_one_name_do_not_share_a_head(self):
        self.write_cluster("local", min_workers=1)
        other = shutil.copy(self.cluster_file, self.project / "other.yaml")
        self.ratchet("up", self.cluster_file)
        first = self.workers(1)
        self.assertIn("another `name`", self.ratchet("up", other, expect=2).err)
        self.ratchet("down", other)
        self.assertIn("running already", self.ratchet("up", self.cluster_file).err)
        self.assertEqual(self.workers(1), first)
        self.ratchet("down", self.cluster_file)
        self.ratchet("up", other)

    def test_down_finds_the_cluster_of_a_project_that_has_moved(self):
        self.write_cluster("local", min_workers=1)
        self.ratchet("up", self.cluster_file)
        first = self.workers(1)
        os.kill(self.head_pid(), signal.SIGKILL)
        (self.head_folder / ".cluster/head-id").unlink()
        file = self.cluster_file.rename(self.project / "renamed.yaml")
        moved = self.project.rename(self.root / "moved")
        self.assertEqual(set(self.ask("down", moved / file.name)["released"]), first)

    def test_a_worker_without_a_cluster_id_is_known_by_its_head(self):
        self.write_cluster("local", min_workers=1)
        self.ratchet("up", self.cluster_file)
        (name,) = self.workers(1)
        (workers,) = matching(self.home, ".ratchet/sweep/workers/*")
        self.ratchet("down", self.cluster_file)
        ours, theirs = name[:-6], "sweep-000000-000000"
        for old in (ours, theirs):
            (workers / old).mkdir()
        self.assertEqual(self.ask("down", self.cluster_file)["released"], [ours])
        self.assertEqual([path.name for path in workers.iterdir()], [theirs])

    def test_a_failing_set_up_command_is_the_reason(self):
        self.write_cluster("local", setup=["echo module torch is unknown >&2; false"])
        self.write()
        self.start_on_cluster()
        self.wait_for_reason("module torch is unknown")

    def test_a_dry_run_creates_nothing(self):
        aws = {"worker_nodes": {"InstanceType": "t3.large", "ImageId": "ami-1"}, "worker": {"spot": True}}
        for provider, keys, expected in [
            ("local", {"setup": ["module load torch"]}, "run: module load torch"),
            ({"type": "ssh", "hosts": ["one", "two"]}, {}, "0 to 2 workers"),
            ({"type": "aws", "region": "eu-west-1"}, aws, '"MarketType": "spot"'),
            (GCP, {"worker_nodes": VM, "worker": {"spot": True}}, '"provisioningModel": "SPOT"'),
        ]:
            self.write_cluster(provider, **keys)
            command = self.ratchet("up", self.cluster_file, "--dry-run", "--json", env={"PATH": "/nowhere"})
            self.assertIn(expected, json.loads(command.out)["plan"])
            self.assertEqual([*self.project.iterdir(), *self.home.iterdir()], [self.cluster_file])
            self.assertEqual(descendants(), [])

    def test_mistakes_are_named(self):
        ssh = {"type": "ssh", "hosts": ["one"]}
        for provider, keys, expected in [
            ("ssh", {}, "hosts is missing"),
            (ssh | {"hosts": ["-oOption"]}, {}, "one name or address"),
            (ssh | {"hosts": ["one:2222"]}, {}, "auth.ssh_port"),
            (ssh | {"hosts": ["one", "one"]}, {}, "listed already"),
            (ssh, {"min_workers": 2}, "provider.hosts lists 1"),
            (ssh, {"auth": {"ssh_usr": "me"}}, "did you mean `ssh_user`"),
            (ssh, {"file_mounts": {"train": "unbuilt"}}, "unbuilt, which does not exist"),
            (ssh, {"head_node": VM}, "only for the VMs"),
            ({"type": "local", "worker_ips": ["one"]}, {}, "type: ssh"),
            (GCP, {}, "worker_nodes is missing"),
            (GCP | {"project_id": "a/../b"}, {"worker_nodes": VM}, "one name"),
            (GCP, {"worker_nodes": VM | {"disks": DISK}}, "must be a list"),
            (GCP, {"worker_nodes": VM | {"scheduling": ["preemptible"]}}, "must be a mapping"),
            ({"type": "aws", "region": "r"}, {"worker_nodes": {"InstanceType": "t"}}, "ImageId is missing"),
        ]:
            with self.subTest(expected):
                self.write_cluster(provider, **keys)
                command = self.ratchet("up", self.cluster_file, expect=2, env={"PATH": "/nowhere"})
                self.assertIn(expected, command.err)


class LocalContract(HostContract, LaptopCase):
    cluster = {"provider": {"type": "local"}}

    def holdings(self):
        return {folder.name for folder in matching(self.home, ".ratchet/*/workers/*/*")}


if __name__ == "__main__":
    main()
