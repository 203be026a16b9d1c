"""`import`, `mount` and `export`, with real git, rclone and an S3 server."""

import json
import os
import re
import shutil
import ssl
import unittest

from harness import X, main
from job_case import COUNTER, JobCase
from processes import wait_for
from s3 import KEYS, S3, WEED

SWEEP = {"space": {"x": {"type": "choice", "values": [1, 2]}}, "search": "grid", "metric": "n", "mode": "max"}


class Git(JobCase):
    def setUp(self):
        super().setUp()
        self.repository = self.root / "repository"
        self.url = f"git+file://{self.repository}"
        self.first = self.commit(self.repository, version="first\n")

    def test_every_attempt_has_the_same_commit(self):
        self.job(
            f"cat /code/version; {COUNTER}",
            {"/code": self.url},
            export={"/out": "out"},
            env=self.counting("/out/n"),
        )
        head = self.start_head()
        self.wait_for_trial(checkpoint_iteration=3)
        head.kill()
        self.commit(self.repository, version="second\n")
        self.go.touch()
        self.run_head()
        self.assertEqual(re.findall("first|second", self.log()), ["first", "first"])
        self.assertIn(self.first, (self.dir / "experiment.yaml").read_text())

    def test_submodules_are_fetched_at_their_recorded_commits(self):
        library = self.root / "library"
        self.commit(library, version="recorded\n")
        self.tool(
            "git", "-c", "protocol.file.allow=always", "submodule", "add", "../library", cwd=self.repository
        )
        self.commit(self.repository)
        self.commit(library, version="later\n")
        self.job("cat /code/library/version", {"/code": self.url})
        self.run_head()
        self.assertIn("recorded\n", self.log())

    def test_revisions_and_https(self):
        self.tool(
            "git",
            "-C",
            self.repository,
            "-c",
            "user.name=t",
            "-c",
            "user.email=t@localhost",
            "tag",
            "-am1",
            "v1",
        )
        self.commit(self.repository, version="second\n")
        (self.root / ".gitconfig").write_text(
            f'[url "file://{self.root}/"]\ninsteadOf = https://localhost/\n'
        )
        imports = {"/a": f"{self.url}@v1", "/b": {"url": self.url, "revision": self.first[:8]}}
        self.job("cat /a/version /b/version /c/version", imports | {"/c": "git://localhost/repository#main"})
        self.run_head()
        self.assertIn("first\nfirst\nsecond\n", self.log())

    def test_a_worker_fetches_once_and_each_trial_has_its_own_copy(self):
        script = (
            f"cat /code/version; echo spoilt > /code/version; rm -rf {self.repository}; ratchet report n=1"
        )
        self.job(script, {"/code": self.url}, **SWEEP)
        self.run_head("--strict")
        self.assertIn("first", self.log(1))

    def test_a_worker_frees_the_files_and_imports_of_an_entry_when_it_ends(self):
        def copies(name):
            """A folder may go while it is searched, so this does not use rglob."""
            return [folder for folder, _, files in os.walk(worker.scratch) if name in files]

        self.start_pool("--workers", 0, "--listen", "127.0.0.1:0")
        worker = self.start_worker(cpus=2, join=self.pool / "join.json")
        (self.project / "shared").write_text("of both\n")
        (self.project / "own").touch()
        self.job(f"until [ -e {self.go} ]; do sleep 0.05; done; cat shared", files=["shared"], name="long")
        self.ratchet("submit", self.file, "--head", self.pool)
        wait_for(lambda: copies("shared"), "the files of the long job")
        for name, files in {"same": ["shared"], "more": ["shared", "own"]}.items():
            self.job("cat /code/version", {"/code": self.url}, files=files, name=name)
            self.submit()
        wait_for(lambda: not copies("own") and not copies("version"), "the caches of ended entries to go")
        self.go.touch()
        wait_for(lambda: not copies("shared"), "the last files to go")
        self.assertEqual(self.ratchet("logs", self.pool / "long").out, "of both\n")

        self.ratchet("submit", self.file, "--head", self.pool, "--wait", "--fresh")
        self.assertIn("first", self.ratchet("logs", self.pool / "more").out)

    def test_a_nested_import_does_not_follow_a_link_out(self):
        (self.root / "outside").mkdir()
        (self.repository / "data").symlink_to(self.root / "outside")
        (self.repository / "more").mkdir()
        (self.repository / "more/one.txt").symlink_to(self.root / "outside/own")
        (self.root / "outside/own").write_text("untouched")
        self.commit(self.repository)
        (self.project / "one.txt").write_text("nested\n")
        self.job(
            "cat /code/data/one.txt", {"/code/data": "one.txt", "/code/more": "one.txt", "/code": self.url}
        )
        self.run_head()
        self.assertIn("nested", self.log())
        self.assertEqual([path.read_text() for path in (self.root / "outside").iterdir()], ["untouched"])

    def test_a_wrong_source_gives_its_cause(self):
        for url, cause in {
            f"{self.url}@nothing": "no branch or tag `nothing`",
            f"{self.url}-not": "does not appear to be a git repository",
            f"{self.url}@{'0' * 40}": "it has no commit 000",
            f"{self.root}/nothing": f"this worker has no {self.root}/nothing",
        }.items():
            with self.subTest(url):
                self.job("true", {"/code": url})
                head = self.run_head("--fresh", expect=None)
                self.assertNotEqual(head.status, 0)
                self.assertIn(cause, head.err)


class Folders(JobCase):
    def test_relative_places_stand_among_the_projects_files_on_a_remote_worker(self):
        (self.project / "inputs").mkdir()
        (self.project / "inputs/a").write_text("imported\n")
        (self.project / "train.sh").write_text("cat data/raw/a > shared/b; echo result > out/c\n")
        (self.root / "shared").mkdir()
        settings = {
            "mount": {"shared": f"hostpath://{self.root}/shared"},
            "export": {"out": f"{self.root}/kept"},
        }
        self.job("sh train.sh", {"data/raw": "inputs"}, files=["train.sh"], **settings)
        head = self.listen()
        self.start_worker()
        head.wait()
        self.assertEqual((self.root / "shared/b").read_text(), "imported\n")
        self.assertEqual((self.root / "kept/c").read_text(), "result\n")
        self.assertEqual({path.name for path in self.project.iterdir()}, {"inputs", "train.sh", "tune.json"})

    def test_an_absolute_link_inside_an_export_leads_to_the_exported_file(self):
        self.job("echo weights >/out/model; ln -s $(realpath /out)/model /out/best", export={"/out": "kept"})
        self.run_head()
        self.assertEqual(os.readlink(self.project / "kept/best"), "model")

    def test_a_missing_mount_is_an_error(self):
        self.job("true", mount={"/shared": f"hostpath://{self.root}/nothing"})
        self.assertIn(f"this worker has no {self.root}/nothing", self.failure())

    def test_each_trial_exports_to_a_folder_of_its_own(self):
        self.job(
            "echo {x} | tee /a/x /b/x; ratchet report n=1", export={"/a": "a", "/b": "b-{trial_id}"}, **SWEEP
        )
        self.run_head()
        texts = [(self.project / name / "x").read_text() for name in ("a/0", "b-0", "a/1", "b-1")]
        self.assertEqual(texts, ["1\n", "1\n", "2\n", "2\n"])

    def test_exports_are_those_of_the_last_result_though_the_script_runs_on(self):
        export = 'echo "$n" > /out/model; echo "$n" >> /out/train.log'
        results = {'ratchet report loss="-$n"': {}, 'echo "loss=-$n"': {"metrics": {"loss": "loss=(.*)"}}}
        for result, keys in results.items():
            for loop in (f"{export}; {result}", f"{result}; {export}"):
                for save in ('echo "$n" > {checkpoint_dir}/n', "true"):
                    settings = {
                        "command": f"for n in 1 2 3 4 5 6 7 8; do sleep 0.2; {save}; {loop}; done",
                        "export": {"/out": "kept"},
                        "stop": {"training_iteration": 3},
                        "metric": "loss",
                        "mode": "min",
                        "num_samples": 2,
                        "space": X,
                    }
                    self.file.write_text(json.dumps(settings | keys))
                    shutil.rmtree(self.project / "kept", ignore_errors=True)
                    self.run_head("--fresh")
                    models = [*self.project.glob("kept/*/model")]
                    models += self.dir.glob("trials/*/checkpoints/3/.ratchet-exports/out/model")
                    self.assertEqual([m.read_text() for m in models], ["3\n"] * (2 if save == "true" else 4))
                    self.assertTrue((self.project / "kept/0/train.log").read_text().startswith("1\n2\n"))

    def test_following_the_exports_is_not_taken_for_the_script_reading_its_state(self):
        loop = "for n in 1 2 3 4; do sleep 0.2; echo $n > /out/state/n; echo loss=$n; "
        loop += 'if [ $n = 3 ] && mkdir "$ONCE"; then sleep 0.2; kill $$; fi; done'
        settings = {
            "command": "mkdir -p /out/state; " + loop,
            "metrics": {"loss": "loss=(.*)"},
            "metric": "loss",
        }
        settings |= {"mode": "min", "export": {"/out": "kept"}, "env": {"ONCE": str(self.go)}}
        self.file.write_text(
            json.dumps({"run": settings.pop("command"), "checkpoint": {"dir": "/out/state"}} | settings)
        )
        self.run_head()
        self.assertEqual(len(self.trial()["attempts"]), 2)
        self.assertEqual([result["metrics"]["loss"] for result in self.results()], [1, 2, 3, 4])

    def test_a_trial_that_a_user_stops_is_exported(self):
        self.job("echo so far > /out/model; echo begun; sleep 600", export={"/out": "kept"})
        head = self.start_head()
        self.wait_for_log("begun")
        self.ratchet("trial", "stop", self.dir, 0)
        head.wait(expect=1)
        self.assertEqual(self.trial()["state"], "early_stopped")
        self.assertEqual((self.project / "kept/model").read_text(), "so far\n")

    def assert_exports_survive_a_kill(self, folder, exported, **settings):
        script = f"STATE={folder}/n; ls -A {folder}; ln -sf /etc/hostname /out/away" + COUNTER
        script = script.replace("ratchet report", 'touch "/out/plot-$n"; ratchet report')
        self.job(script, export={"/out": "kept"}, env=self.counting(""), **settings)
        head = self.start_head()
        self.wait_for_trial(checkpoint_iteration=3)
        self.ratchet("kill-random-node", self.dir, "--hard")
        self.go.touch()
        head.wait()
        self.assertIn("from 3", self.log())
        self.assertNotIn(".ratchet-exports", self.log())
        names = sorted(path.name for path in (self.project / exported).glob("[!.s]*"))
        self.assertEqual(names, ["away", *(f"plot-{n}" for n in range(1, 7))])

    def test_a_tuning_trials_exports_survive_a_kill(self):
        self.assert_exports_survive_a_kill("{checkpoint_dir}", "kept/0", **SWEEP | {"num_samples": 1})

    def test_exports_beside_a_fixed_folder_survive_a_kill(self):
        self.assert_exports_survive_a_kill("/state", "kept", checkpoint={"dir": "/state", "every": 1})

    def test_exports_around_a_fixed_folder_survive_a_kill(self):
        self.assert_exports_survive_a_kill("/out/state", "kept", checkpoint={"dir": "/out/state", "every": 1})
        self.assertEqual([path.name for path in (self.project / "kept").glob("s*")], ["state"])

    def test_a_failed_upload_is_tried_again_and_the_job_is_not(self):
        (self.project / "file").touch()
        self.job("echo >>runs; echo precious > /out/model", export={"/out": "file/out"}, max_failures=3)
        self.assertIn("kept in the last checkpoint", self.failure("--set", "checkpoint.every=never"))
        self.assertEqual(len(self.trial()["attempts"]), 1)
        saved = self.dir / "trials/0/checkpoints" / self.checkpoints()[-1]
        self.assertEqual((saved / "out/model").read_text(), "precious\n")

        tries = self.log().count("trying again")
        head = self.start_head("--retry-failed", "--set", "checkpoint.every=never")
        wait_for(lambda: self.log().count("trying again") > tries, "another failure")
        (self.project / "file").unlink()
        head.wait()
        self.assertEqual(self.trial()["state"], "completed")
        self.assertEqual((self.project / "file/out/model").read_text(), "precious\n")
        self.assertEqual((self.project / "runs").read_text(), "\n")

    def test_rclone_may_not_turn_to_a_metadata_service(self):
        """A stand-in for rclone shows what it is told."""
        (self.root / "rclone").write_text('#!/bin/sh\n{ echo "$@"; env; } > "$HOME/told"; exit 1\n')
        (self.root / "rclone").chmod(0o755)
        self.env["PATH"] = f"{self.root}:{self.env['PATH']}"
        for url, words in {
            "s3://b/x": {":s3:b/x", "AWS_EC2_METADATA_DISABLED=true"},
            "gs://b/x": {":gcs:b/x", "RCLONE_GCS_ANONYMOUS=true", "GOOGLE_APPLICATION_CREDENTIALS=/dev/null"},
        }.items():
            self.job("true", {"/data": url})
            self.assertIn(f"cannot import {url}", self.failure())
            told = (self.root / "told").read_text()
            self.assertLessEqual(words, set(told.split()))
            self.assertNotIn("ENV_AUTH", told)


@unittest.skipUnless(WEED.exists() and shutil.which("rclone"), "needs rclone, and weed in RATCHET_ENGINES")
class Buckets(JobCase):
    def test_import_and_export(self):
        s3 = S3(self.root / "s3")
        self.addCleanup(s3.stop)
        s3.put("bucket/faces/deep/one", "a face\n")
        self.env |= {"AWS_ENDPOINT_URL": s3.url, "AWS_CA_BUNDLE": ssl.get_default_verify_paths().cafile or ""}
        script = "cat /data/deep/one /file/one > /out/model; ln -s model /out/best"
        imports = {"/data": "s3://bucket/faces/", "/file": "s3://bucket/faces/deep/one"}
        self.job(script, imports, export={"/out": "s3://bucket/runs/a/"}, env=KEYS)
        self.run_head()
        self.assertEqual(s3.get("bucket/runs/a/model"), "a face\n" * 2)
        self.assertEqual(s3.get("bucket/runs/a/best.rclonelink"), "model")

        self.job(script, {"/data": "s3://bucket/nothing"}, env=KEYS)
        self.assertIn("there is nothing at that path", self.failure())
        self.job(
            "echo 1 > /out/a",
            export={"/out": "s3://bucket/b"},
            env=KEYS | {"AWS_SECRET_ACCESS_KEY": "wrong-key"},
        )
        self.assertRegex(
            self.failure(), "cannot export /out to s3://bucket/b: rclone: .*(403|Forbidden).* kept in"
        )


if __name__ == "__main__":
    main()
