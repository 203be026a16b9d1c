"""Jobs in a real Podman container, whose image has BusyBox and no C library."""

import os
import shutil
import signal
import unittest
from pathlib import Path

from harness import X, ends, main
from job_case import COUNTER, JobCase
from processes import send

IMAGE = "localhost/ratchet-test:1"


@unittest.skipUnless(
    os.geteuid() == 0 and shutil.which("podman") and shutil.which("busybox"), "needs root, Podman and BusyBox"
)
class Images(JobCase):
    def setUp(self):
        super().setUp()
        storage, engine, tree = self.root / "storage.conf", self.root / "engine.conf", self.root / "image"
        storage.write_text(
            f'[storage]\ndriver="vfs"\nrunroot="{self.root}/run"\ngraphroot="{self.root}/graph"\n'
        )
        engine.write_text(
            f'[engine]\ncgroup_manager="cgroupfs"\nevents_logger="none"\ntmp_dir="{self.root}/pod"\n'
        )
        self.env |= {"CONTAINERS_STORAGE_CONF": str(storage), "CONTAINERS_CONF": str(engine)}
        self.env["RATCHET_CONTAINER_FLAGS"] = "--pull never"
        (tree / "bin").mkdir(parents=True)
        shutil.copy(shutil.which("busybox"), tree / "bin")
        for name in set(self.tool("busybox", "--list").split()) - {"busybox"}:
            (tree / "bin" / name).symlink_to("busybox")
        self.tool("tar", "-C", tree, "-cf", self.root / "image.tar", ".")
        self.tool("podman", "import", "--change", "ENV FROM_IMAGE=yes", self.root / "image.tar", IMAGE)

    def assert_no_containers(self):
        self.assert_no_orphans()
        self.assertEqual(self.tool("podman", "ps", "--all", "--quiet"), "")

    def test_a_job_has_its_data_at_its_own_paths_and_can_be_entered(self):
        place = f"/{self.root.name}"
        self.commit(
            self.root / "code", **{"train.sh": f"cat data/a > {place}/output/a; touch {place}/shared/b"}
        )
        (self.project / "a").write_text("data\n")
        (self.root / "shared").mkdir()
        self.job(
            [
                {
                    "workdir": f"{place}/code",
                    "command": "echo $FROM_IMAGE $EPOCHS ${WORKERS_OWN:-no}; sh train.sh",
                }
            ],
            {f"{place}/code": f"git+file://{self.root}/code", f"{place}/code/data": "a"},
            image=IMAGE,
            mount={f"{place}/shared": f"hostpath://{self.root}/shared"},
            export={f"{place}/output": f"{self.root}/kept"},
            env={"EPOCHS": 30},
            termination_protect=True,
        )
        self.env["WORKERS_OWN"] = "leaked"
        head = self.start_pool("--workers", 1)
        self.submit()
        self.assertIn("yes 30 no\n", self.log())
        self.assertEqual((self.root / "kept/a").read_text(), "data\n")
        self.assertTrue((self.root / "shared/b").exists())
        self.assertFalse(Path(place).exists())
        visit = self.ratchet("exec", self.dir, "--", "sh", "-c", "pwd; echo $FROM_IMAGE; cat ../output/a")
        self.assertEqual(visit.out, f"{place}/code\nyes\ndata\n")
        self.ratchet("cancel", self.pool, "job")
        head.signal(signal.SIGTERM)
        self.assert_no_containers()

    def test_it_resumes_after_a_kill_and_saves_on_a_notice(self):
        last = "[ -e /out/last ] && exit; trap 'echo saved > /out/last; exit 1' INT; echo asleep; sleep 1000"
        self.job(COUNTER, image=IMAGE, export={"/out": "kept"}, env=self.counting("/out/n"))
        head = self.start_head()
        self.wait_for_trial(checkpoint_iteration=3)
        self.ratchet("kill-random-node", self.dir, "--hard")
        self.go.touch()
        head.wait()
        self.assertIn("from 3", self.log())
        self.assertEqual([result["metrics"]["n"] for result in self.results()], [1, 2, 3, 4, 5, 6])

        self.job(last, image=IMAGE, export={"/out": "kept"})
        shutil.rmtree(self.dir)
        head = self.start_head()
        self.wait_for_log("asleep")
        self.ratchet("kill-random-node", self.dir)
        head.wait()
        self.assertEqual(ends(self.trial()), ["notice", "finished"])
        self.assertEqual((self.project / "kept/last").read_text(), "saved\n")
        self.assert_no_containers()

    def test_a_clone_has_the_path_of_its_parent(self):
        run = """cd "$RATCHET_CHECKPOINT_DIR"; [ -e path ] || pwd -P >path; [ "$(pwd -P)" = "$(cat path)" ]
            for n in $(seq $((RATCHET_ITERATION + 1)) 4); do echo $n >n; ratchet report loss={x}; done"""
        search = {"space": X, "num_samples": 4, "scheduler": {"type": "pbt", "perturbation_interval": 2}}
        search["checkpoint"] = {"every": 1, "keeps_config": True}
        self.job(run, image=IMAGE, metric="loss", mode="min", stop={"training_iteration": 4}, **search)
        self.run_head(workers=2)
        states = [trial["state"] for trial in self.status()["trials"]]
        self.assertEqual(sorted(states), ["completed"] * 4 + ["early_stopped"])

    def test_no_container_outlives_a_killed_worker(self):
        self.job("setsid sleep 1000 & echo started; sleep 1000", image=IMAGE)
        head = self.start_head()
        self.wait_for_log("started")
        send([head.pid, self.worker_pid()], signal.SIGKILL)
        self.assert_no_containers()

    def test_a_container_is_held_to_its_share_of_memory(self):
        greedy = "text=$(head -c 200000000 /dev/zero | tr '\\0' x); sleep 1000; echo $text"
        self.job(greedy, image=IMAGE, resources={"memory": "100M"})
        self.assertIn("its share is 100 MiB", self.failure())
        self.assert_no_containers()

    def test_a_container_has_the_python_package(self):
        self.job('ls "${PYTHONPATH##*:}/ratchet"', image=IMAGE)
        self.run_head()
        self.assertIn("__init__.py", self.log())

    def test_a_wrong_image_gives_its_cause(self):
        self.job("true", image="localhost/nothing:1")
        self.assertRegex(self.failure(), "cannot start the image localhost/nothing:1: .*not known")


class Engines(JobCase):
    """Stand-ins for the engines print their arguments, and have no image."""

    def told(self, engine):
        (self.root / engine).write_text('#!/bin/sh\necho "$@" > "$HOME/told"; exit 1\n')
        (self.root / engine).chmod(0o755)
        self.env["RATCHET_CONTAINER_ENGINE"] = str(self.root / engine)
        self.failure()
        return (self.root / "told").read_text()

    def test_an_engine_is_asked_for_the_jobs_gpus_by_their_uuids(self):
        listing = "".join(f"GPU {index}: Tesla T4 (UUID: GPU-{name})\n" for index, name in enumerate("abc"))
        (self.root / "nvidia-smi").touch(0o755)
        (self.root / "nvidia-smi").write_text(f"#!/bin/sh\nprintf '{listing}'\n")
        self.env |= {"CUDA_VISIBLE_DEVICES": "0,2", "PATH": f"{self.root}:{self.env['PATH']}"}
        self.job("true", image=IMAGE, resources={"gpu": 2})
        self.assertIn("--device=nvidia.com/gpu=GPU-a --device=nvidia.com/gpu=GPU-c", self.told("podman"))
        self.assertIn('--gpus="device=GPU-a,GPU-c"', self.told("docker"))

    def test_podman_gets_the_registry_of_a_short_name(self):
        self.job("true", image="nvidia/cuda:12.4.1-base")
        self.assertIn(" docker.io/nvidia/cuda:12.4.1-base ", self.told("podman"))
        self.assertIn(" nvidia/cuda:12.4.1-base ", self.told("docker"))


if __name__ == "__main__":
    main()
