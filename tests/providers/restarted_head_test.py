"""The heads of examples/unattended, which a real Slurm and a real Job controller start again elsewhere."""

import json
import os
import signal
import subprocess
from pathlib import Path

import slurm_test
from harness import RATCHET, Case, main
from kubelet import ENGINES, ApiServer, Kubelet
from processes import Command, descendants, facts, send, wait_for, wait_until_gone

EXAMPLES = Path(__file__).parents[2] / "examples/unattended"


class RestartedHead:
    """For a Case that has `submit(mirror)`, `lose_node(processes)` and `has_succeeded()`."""

    def test_the_engine_restarts_the_head_elsewhere_and_it_goes_on(self):
        self.write()
        held = self.probe.cue("once", "hang", step=4)
        self.dir = self.root / "mirror"
        self.submit(self.dir)
        pid = held.reached()["pid"]
        self.wait_for_trial(checkpoint_iteration=3)
        while b"run" not in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0"):
            pid = int(facts(pid)["PPid"])
        self.lose_node([pid, *descendants(pid)])
        wait_for(self.has_succeeded, "the job to succeed")
        attempts = self.assert_completed(1, 6)["trials"][0]["attempts"]
        self.assertEqual([attempt["end"] for attempt in attempts], ["head_lost", "finished"])
        self.assertEqual(self.probe.steps(0), [1, 2, 3, 4, 5, 6])


class OnSlurm(RestartedHead, slurm_test.SlurmCase):
    nodes = "one", "two"

    def submit(self, mirror):
        self.environment |= {"PATH": f"{RATCHET.parent}:{os.defpath}", "TMPDIR": str(self.root / "tmp")}
        words = "--parsable", f"--chdir={self.root}", EXAMPLES / "head.sbatch", self.file, mirror
        self.job = self.slurm("sbatch", *words).strip()

    def job_facts(self):
        return dict(
            word.partition("=")[::2] for word in self.slurm("scontrol", "show", "job", self.job).split()
        )

    def lose_node(self, processes):
        self.node = self.job_facts()["NodeList"]
        doomed = [self.slurmds[self.node].pid, int(facts(processes[0])["PPid"]), *processes]
        send(doomed, signal.SIGKILL)
        wait_until_gone(doomed)
        self.slurm("scontrol", "update", f"NodeName={self.node}", "State=DOWN", "Reason=gone")
        wait_for(lambda: self.job_facts()["JobState"] == "PENDING", "the job to be requeued")
        self.slurm("scontrol", "update", f"JobId={self.job}", "StartTime=now")  # and not in two minutes

    def has_succeeded(self):
        job = self.job_facts()
        return (job["JobState"], job["Restarts"]) == ("COMPLETED", "1") and job["NodeList"] != self.node


class OnKubernetes(RestartedHead, Case):
    def setUp(self):
        super().setUp()
        if not (ENGINES / "kube-controller-manager").exists():
            self.skipTest(f"there is no kube-controller-manager in {ENGINES}")
        self.api = ApiServer(self.root / "kubernetes")
        self.environment = {"KUBECONFIG": str(self.api.config), "HOME": str(self.root), "no_proxy": "*"}
        flags = f"--kubeconfig={self.api.config} --controllers=job --leader-elect=false --secure-port=0"
        Command(
            [ENGINES / "kube-controller-manager", *flags.split()],
            self.root / "controller",
            env=self.environment,
        )
        node = {"PATH": f"{RATCHET.parent}:{os.defpath}", "TMPDIR": str(self.root / "tmp")}
        self.addCleanup(Kubelet(self.api, self.root / "output", node).close)

    def kubectl(self, *words, **options):
        return subprocess.check_output(
            [ENGINES / "kubectl", *words], env=self.environment, text=True, **options
        )

    def submit(self, mirror):
        text = (EXAMPLES / "head-job.yaml").read_text().replace("/project/tune.yaml", str(self.file))
        self.kubectl("apply", "--filename=-", input=text.replace("s3://my-bucket/sweep", str(mirror)))

    def lose_node(self, processes):
        send(processes, signal.SIGKILL)

    def has_succeeded(self):
        if "Succeeded" not in [pod["status"]["phase"] for pod in self.api.items("pods").values()]:
            return False
        return (
            json.loads(self.kubectl("get", "job", "ratchet-head", "--output=json"))["status"].get("succeeded")
            == 1
        )


if __name__ == "__main__":
    main()
