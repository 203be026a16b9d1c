"""A real Slurm on a host made of namespaces."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from contract import Contract
from harness import Case, main
from processes import Command, wait_for

sys.path.append(str(Path(__file__).parents[1] / "chaos"))
from hosts import Host, connect  # noqa: E402

CONFIG = """
ClusterName=test
SlurmctldHost=login({address})
SlurmUser=root
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool/%n
SlurmctldPidFile=/run/slurm/controller.pid
SlurmdPidFile=/run/slurm/%n.pid
MailProg=/bin/true
MpiDefault=none
KillWait=1
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
TaskProlog={root}/prolog
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
{nodes}
PartitionName=low Nodes=ALL Default=YES PriorityTier=1 GraceTime=60
PartitionName=high Nodes=ALL PriorityTier=2
PartitionName=closed Nodes=ALL State=DOWN
"""

# As a Slurm that has GPUs does for a step without any.
PROLOG = "#!/bin/sh\necho unset CUDA_VISIBLE_DEVICES\n"

# Stands in for a Slurm of several clusters, which needs a database. Only the cluster `far` has jobs.
FAR = """#!/bin/bash
for word; do shift; [ "$word" = --clusters=far ] && far=yes || set -- "$@" "$word"; done
[ -n "$far" ] || exit 0
[[ $0 != *squeue ]] || echo 'CLUSTER: far'
exec "/usr/bin/${0##*/}" "$@"
"""


class SlurmCase(Case):
    nodes = ("login",)

    def setUp(self):
        super().setUp()
        self.environment = {"SLURM_CONF": str(self.root / "slurm.conf"), "HOME": str(self.root)}
        daemons = {name: shutil.which(name, path="/usr/sbin") for name in ("munged", "slurmctld", "slurmd")}
        if not all(daemons.values()):
            self.skipTest("it needs slurmctld, slurmd and munge")
        self.host = Host(self, "login")
        connect(self.host, [])
        self.head_flags = ("--advertise", self.host.address)
        self.host.run("sh", "-ec", "mount -t tmpfs -o mode=755 none /run; mount -t tmpfs none /sys/fs/cgroup")
        self.host.run("mkdir", "-p", "/run/munge", "/run/slurm/state", "/run/slurm/spool")
        nodes = "\n".join(
            f"NodeName={name} NodeHostname=login NodeAddr={self.host.address} Port={port} CPUs=2"
            for port, name in enumerate(self.nodes, 6818)
        )
        (self.root / "slurm.conf").write_text(
            CONFIG.format(address=self.host.address, root=self.root, nodes=nodes)
        )
        (self.root / "prolog").touch(0o755)
        (self.root / "prolog").write_text(PROLOG)
        (self.root / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (self.root / "munge.key").touch(0o600)
        (self.root / "munge.key").write_bytes(os.urandom(64))

        files = [f"--key-file={self.root}/munge.key", "--seed-file=/run/munge/seed"]
        self.serve(daemons["munged"], "--foreground", "--force", *files)
        wait_for(self.host.path("/run/munge/munge.socket.2").exists, "munged")
        self.serve(daemons["slurmctld"], "-D").says("Running as primary")
        self.slurmds = {name: self.serve(daemons["slurmd"], "-D", "-N", name) for name in self.nodes}
        wait_for(
            lambda: set(self.slurm("sinfo", "--noheader", "--format=%t").split()) == {"idle"}, "the nodes"
        )

    def serve(self, *argv):
        stem = self.root / "output" / f"{Path(argv[0]).name}-{len(self.commands)}"
        self.commands.append(Command([*self.host.prefix, *argv], stem, env=os.environ | self.environment))
        return self.commands[-1]

    def slurm(self, *words):
        argv = [*self.host.prefix, *words]
        return subprocess.check_output(argv, env=os.environ | self.environment, text=True)

    def start(self, *words, **options):
        # As if the head itself ran in a job.
        env = self.environment | {"SLURM_CPU_BIND": "mask_cpu:0x100000", "SQUEUE_PARTITION": "high"}
        return super().start(*words, prefix=[*self.host.prefix, f"--wd={self.root}"], env=env, **options)

    def holdings(self):
        return set(self.slurm("squeue", "--noheader", "--partition=low,closed", "--format=%j").split())

    def preempt(self, _name=None):
        self.slurm("sbatch", "--partition=high", "--cpus-per-task=2", "--output=/dev/null", "--wrap=true")


class Slurm(Contract, SlurmCase):
    cluster = {"provider": {"type": "slurm", "partition": "low", "time": "1h", "flags": ["--comment=a b"]}}

    def test_a_job_of_higher_priority_makes_no_step_repeat(self):
        self.assert_survives(self.preempt, "notice")

    def test_a_trial_resumes_after_its_job_is_killed(self):
        self.assert_survives(lambda name: self.slurm("scancel", "-s", "KILL", "--name", name), "worker_lost")

    def test_a_worker_offers_no_gpu_that_it_was_not_given(self):
        self.host.own_devices()
        self.host.run("touch", "/dev/nvidiactl", "/dev/nvidia0")
        self.write()
        held = self.probe.cue("hold", step=2)
        self.launch(self.cluster_with(worker={"cpu": 1}))
        held.reached()
        self.assertEqual([worker["gpus"] for worker in self.status()["workers"]], [0])

    def test_a_worker_moves_to_an_open_partition(self):
        self.write()
        types = {"any": {"cpu": 1, "zones": ["nowhere", "closed", "low"]}}
        held = self.probe.cue("hold", step=2)
        self.launch(self.cluster_with(worker=None, worker_types=types))
        held.reached()
        self.assertEqual([worker["zone"] for worker in self.status()["workers"]], ["low"])

    def test_jobs_on_another_cluster_are_found_and_cancelled(self):
        (self.root / "bin").mkdir()
        for name in ("sbatch", "squeue", "scancel"):
            (self.root / "bin" / name).touch(0o755)
            (self.root / "bin" / name).write_text(FAR)
        self.environment["PATH"] = f"{self.root}/bin:{os.defpath}"
        self.write()
        file = self.cluster_with({"partition": "closed", "flags": ["--clusters=far"]})
        head = self.launch(file)
        self.wait_for_words("PartitionDown")
        head.kill()
        self.ratchet("down", file)
        self.environment["PATH"] = os.defpath
        self.assert_all_given_back()

    def test_slurm_s_reasons_are_shown(self):
        self.write()
        for provider, setup, reason in [
            ({"partition": "nowhere"}, [], "invalid partition specified: nowhere"),
            ({"partition": "closed"}, [], "PartitionDown"),
            ({}, ["echo no module libtorch; false"], "FAILED: no module libtorch"),
        ]:
            head = self.launch(self.cluster_with(provider, setup=setup))
            self.wait_for_words(reason)
            self.interrupt(head)
            head.wait(130)
            self.assert_all_given_back()


if __name__ == "__main__":
    main()
