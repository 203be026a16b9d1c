"""The gcp provider, on a mock of Compute Engine."""

import contextlib
import json
import os
import shutil
import sqlite3
import urllib.request
from pathlib import Path

import yaml
from compute_engine import ComputeEngine, discovery, misfits
from harness import PROBE, X, ends, main
from machines import HostContract, LaptopCase, Metadata, network_of
from processes import matching, wait_for

RAY_FILE = Path(__file__).with_name("gcp-cluster.yaml")


class GcpCase(LaptopCase):
    def make_cloud(self, machines, **keys):
        """The cluster is that of RAY_FILE, but for `keys`. Its workers ask their own loopback for notices."""
        self.cloud = ComputeEngine(self, machines)
        settings = yaml.safe_load(RAY_FILE.read_text())
        settings["provider"] |= {"notice_url": Metadata.URL} | keys.pop("provider", {})
        self.cluster_file.write_text(json.dumps(settings | keys))
        (self.project / "build").mkdir()
        shutil.copy(PROBE, self.project / "build/train")
        self.write(trainable="./train")


class Gcp(GcpCase):
    def test_a_dry_run_prints_sound_requests_and_contacts_nothing(self):
        self.make_machines(0)  # for a network that leads nowhere
        shutil.copy(RAY_FILE, self.cluster_file)
        self.assertIn(
            "build/train, which does not", self.ratchet("up", self.cluster_file, "--dry-run", expect=2).err
        )
        (self.project / "build").mkdir()
        (self.project / "build/train").touch()
        command = self.ratchet("up", self.cluster_file, "--dry-run", env={"PATH": self.path})
        self.assertEqual(command.err.count("worker_start_ray_commands"), 1)
        parts = command.out.split("/zones/us-central1-a/instances\n")[1:]
        head, worker = (json.JSONDecoder().raw_decode(part)[0] for part in parts)
        for body in (head, worker):
            self.assertEqual(list(misfits(body, discovery()["schemas"]["Instance"], "body")), [])
        self.assertEqual(head["machineType"], "zones/us-central1-a/machineTypes/n1-standard-2")
        scheduling = {"onHostMaintenance": "TERMINATE", "preemptible": True, "automaticRestart": False}
        self.assertEqual(worker["scheduling"], scheduling)
        self.assertIn({"key": "install-nvidia-driver", "value": "True"}, worker["metadata"]["items"])
        self.assertIn("--notice gcp", command.out)
        made = {*self.project.iterdir(), *self.home.iterdir()}
        self.assertEqual(made, {self.cluster_file, self.project / "build"})
        as_typed = yaml.safe_load(RAY_FILE.read_text())["worker_nodes"]
        self.assertEqual(len(list(misfits(as_typed, discovery()["schemas"]["Instance"], "body"))), 2)

    def test_a_head_on_a_vm_from_up_to_down(self):
        self.make_cloud(3, min_workers=1, max_workers=1)
        self.assertEqual(self.ratchet("up", self.cluster_file).out, f"{self.head_folder}\n")
        self.assertEqual(self.ask("up", self.cluster_file), {"head": str(self.head_folder)})
        (head,) = [body["name"] for body in self.cloud.inserted if "-head-" in body["name"]]
        log = (self.cloud.machine_of[head].folder / "apt-get.log").read_text()
        self.assertEqual(log, "update\ninstall -y libtorch1.13\n")

        cue = self.probe.cue("hold", step=3)
        self.dir = self.head_folder / "tune"
        self.assertEqual(self.ratchet("submit", self.file, "--head", self.cluster_file).out, f"{self.dir}\n")
        cue.reached()
        self.assertEqual(self.ask("status", self.cluster_file)["state"], "running")
        self.assertIn("tune", self.ratchet("queue", self.cluster_file).out)
        self.assertEqual(self.ask("kill-random-node", self.cluster_file, "--hard")["trials"][0]["id"], 0)
        cue.reached(2)
        cue.remove()
        self.wait_for_trial(state="completed")
        self.assert_completed(1, 6)

        self.ratchet("best", self.cluster_file, "--out", "the best")
        self.assertTrue((self.root / "the best/config.json").exists())
        self.ratchet("best", self.cluster_file, "--out", "the best", expect=2)
        self.ratchet("results", self.cluster_file / "tune", "--format", "csv", "--out", "results.csv")
        self.assertEqual(len((self.root / "results.csv").read_text().splitlines()), 7)
        self.ratchet("logs", self.cluster_file, 9, expect=2)
        self.check_dashboard()
        self.check_steering()
        self.check_exec_and_cancel()
        self.check_learning()
        self.check_shipped_files()

        copy = shutil.copytree(self.project, self.root / "copy") / self.cluster_file.name
        self.assertEqual(self.ask("down", copy)["released"], [])
        self.assertIn(head, self.ask("down", self.cluster_file)["released"])
        self.assertEqual(self.cloud.vms, {})
        self.assert_completed(1, 6)
        self.assertTrue(Path(self.best()["checkpoint"]).is_dir())
        self.assertEqual(self.ask("status", self.cluster_file)["name"], "shipped")

    def check_dashboard(self):
        dashboard = self.start("dashboard", self.cluster_file)
        url = wait_for(lambda: [word for word in dashboard.out.split() if "http://" in word], "an address")[0]
        with network_of(self.laptop):
            opener = urllib.request.build_opener(
                urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
            )
            with opener.open(url) as page:
                self.assertIn(b"<html", page.read())
        dashboard.kill()

    def check_learning(self):
        script = {"trainable": None, "command": "ratchet report loss={x}", "space": X, "search": "bayes"}
        self.write(steps=1, name="old", num_samples=4, env={"PGPASSWORD": "FAKE-one"}, **script)
        self.ratchet("run", self.file, "--dir", self.project / "old", "--workers", 1)
        with contextlib.closing(sqlite3.connect(self.project / "old/experiment.db")) as database, database:
            database.execute("UPDATE settings SET yaml = replace(yaml, '{secret: true}', 'FAKE-one')")
        self.write(steps=1, name="learner", learn_from=["old"], **script)
        status = self.ask("submit", self.file, "--head", self.cluster_file, "--wait")
        self.assertLessEqual(
            status["trials"][0]["config"]["x"], self.ask("best", self.project / "old")["value"]
        )
        sent = matching(self.root, "machines/*/home/.ratchet/**/projects/learner/old/experiment.db")
        self.assertEqual([b"FAKE-one" in path.read_bytes() for path in sent], [False])

    def check_shipped_files(self):
        (self.project / "code").mkdir()
        (self.project / "code/train.sh").write_text("ratchet report loss=0.5")
        self.write(
            steps=1,
            name="shipped",
            trainable=None,
            command="sh code/train.sh",
            files=["code/"],
            env={"HF_TOKEN": {"secret": True}},
        )
        status = self.ask("submit", self.file, "--head", self.cluster_file, "--wait")
        self.assertIn("not passed on: HF_TOKEN.", self.commands[-1].err)
        self.assertEqual(status["trials"][0]["metrics"]["loss"], 0.5)

    def check_steering(self):
        entry = self.cluster_file / "tune"
        self.assertIn("max_failures is `7`", self.ask("set", entry, "max_failures=7")["changes"][0])
        self.assertEqual(self.ask("trial", "forget", entry, "best")["trials"], [0])
        self.assertIsNone(self.ask("compare", entry, entry)["experiments"][1]["best"])
        self.ratchet("trial", "forget", entry, 0, "--undo")
        self.ratchet("trial", "stop", entry, 0, expect=2)

    def check_exec_and_cancel(self):
        job = self.project / "job.yaml"
        job.write_text("spot: true\nrun: [{command: sleep 1000}]\n")
        self.ratchet("submit", job, "--head", self.cluster_file)
        words = ("exec", self.cluster_file, "job", "--", "sh", "-c", 'echo "$0"; exit 3', "it's $here")
        wait_for(lambda: self.ratchet(*words, expect=None).status == 3, "the job to run")
        self.assertEqual(self.commands[-1].out, "it's $here\n")
        self.assertTrue(self.ask("cancel", self.cluster_file, "job")["cancelled"])

    def test_a_new_vm_goes_on_with_the_queue_of_a_head_whose_vm_is_gone(self):
        self.make_cloud(4, min_workers=1, max_workers=1)
        up = "up", self.cluster_file, "--mirror", self.root / "mirror"
        self.ratchet(*up)
        cue = self.probe.cue("once", "hang", step=3)
        self.dir = self.cluster_file / "tune"
        self.ratchet("submit", self.file, "--head", self.cluster_file)
        cue.reached()
        self.wait_for_trial(checkpoint_iteration=2)
        self.wait_for_status(lambda status: status["mirror"]["lag_seconds"] == 0, "the mirror")
        (head,), (worker,) = self.cloud.names("head"), self.cloud.names()
        self.cloud.instances_delete(head, self.cloud.vms[head]["zone"])
        for request in matching(self.home, ".ratchet/*/requests/**/*-head-*"):
            os.utime(request, (0, 0))  # A VM that was asked for a moment ago might just not be listed yet.

        self.ratchet(*up)
        self.wait_for_trial(state="completed")
        self.assert_completed(1, 6)
        self.assertEqual(self.probe.steps(0), [1, 2, 3, 4, 5, 6])
        wait_for(lambda: worker not in self.cloud.vms, "the old worker to be released")
        self.assertEqual(self.ask("prune", self.dir)["bytes"], 0)
        self.ratchet("backup", self.dir, "copy")
        self.assertEqual(self.ask("results", "copy"), self.ask("results", self.dir))
        self.ratchet("down", self.cluster_file)
        self.assertEqual(self.cloud.vms, {})

    def test_down_keeps_a_head_that_it_cannot_copy_from(self):
        self.make_cloud(2, min_workers=1)
        self.ratchet("up", self.cluster_file)
        wait_for(self.cloud.names, "a worker")
        head = self.cloud.inserted[0]["name"]
        self.cloud.power_off(head)
        shutil.rmtree(self.head_folder)
        self.assertIn("only the workers were released", self.ratchet("down", self.cluster_file, expect=1).err)
        self.assertEqual(list(self.cloud.vms), [head])

    def test_up_deletes_a_vm_whose_set_up_fails(self):
        self.make_cloud(1, head_setup_commands=["echo no space left; false"])
        self.assertIn("no space left", self.ratchet("up", self.cluster_file, expect=1).err)
        self.assertEqual(self.cloud.vms, {})

    def test_up_deletes_its_vm_after_ctrl_c(self):
        self.make_cloud(1, initialization_commands=["touch waiting; sleep 1000"])
        up = self.start("up", self.cluster_file)
        wait_for((self.machines[0].home / "waiting").exists, "the set-up")
        self.interrupt(up)
        up.wait(130)
        self.assertEqual(self.cloud.vms, {})

    def test_a_stockout_an_expired_token_and_a_preemption(self):
        self.make_cloud(2, min_workers=0, max_workers=1)
        self.cloud.failures = [{"code": "ZONE_RESOURCE_POOL_EXHAUSTED", "message": "The zone is full."}]
        cue = self.probe.cue("await_notice", step=3)
        head = self.start_on_cluster()
        head.says("The zone is full. (ZONE_RESOURCE_POOL_EXHAUSTED)")
        cue.reached()
        self.cloud.renew_token()
        (first,) = self.cloud.names()
        self.cloud.preempt(first)
        head.wait()
        self.assertEqual(ends(self.assert_completed(1, 6)["trials"][0]), ["notice", "finished"])
        self.assertEqual(self.probe.steps(0), [1, 2, 3, 4, 5, 6])
        self.assertEqual(self.cloud.vms, {})
        self.assertNotIn("secret-token", head.err)

    def test_a_vm_that_gets_no_worker_powers_off_and_still_runs_its_own_script(self):
        body = yaml.safe_load(RAY_FILE.read_text())["worker_nodes"]
        body["metadata"]["items"] = [{"key": "startup-script", "value": "echo 'it \"ran\"' >$MACHINE/own"}]
        nobody = {"ssh_user": "nobody"}
        self.make_cloud(1, min_workers=1, worker_nodes=body, auth=nobody, provider={"start_timeout": "3s"})
        head = self.start_on_cluster()
        wait_for(self.cloud.names, "a VM")
        head.kill()
        wait_for(lambda: self.machines[0].powered_off, "the VM to power off")
        self.assertEqual((self.machines[0].folder / "own").read_text(), 'it "ran"\n')


class GcpContract(HostContract, GcpCase):
    def setUp(self):
        super().setUp()
        self.make_cloud(3)
        self.take_cluster_file("cluster_name", "min_workers", "max_workers")

    def holdings(self):
        return set(self.cloud.names())

    def test_a_worker_that_has_lost_its_head_ends(self):
        super().test_a_worker_that_has_lost_its_head_ends()
        (name,) = self.holdings()
        wait_for(lambda: self.cloud.machine_of[name].powered_off, "the VM to power off")
        self.assertEqual(self.ask("down", self.cluster_file)["released"], [name])
        self.assertEqual(self.cloud.vms, {})


if __name__ == "__main__":
    main()
