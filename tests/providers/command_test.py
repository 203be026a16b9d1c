"""The `command` provider on an engine of three shell commands, and what the fleet does for any provider."""

import signal

from contract import Contract
from harness import X, Case, main
from processes import wait_for

ENGINE = {
    "type": "command",
    "start": 'sh -c "$RATCHET_WORKER" >>log 2>&1 & echo $! >"jobs/$RATCHET_INSTANCE"',
    "list": 'echo NAME STATE; cd jobs; for job in $(ls); do kill -0 "$(cat $job)" && echo $job'
    ' || echo $job ended "$(tail -n 1 ../log)"; done',
    "stop": 'kill "$(cat "jobs/$RATCHET_INSTANCE")"; rm "jobs/$RATCHET_INSTANCE"',
}


class Commands(Contract, Case):
    cluster = {"provider": ENGINE}

    def setUp(self):
        super().setUp()
        self.jobs = self.root / "project/jobs"
        self.jobs.mkdir()

    def holdings(self):
        return {path.name for path in self.jobs.iterdir()}

    def test_a_refusal_is_shown_and_tried_again(self):
        self.write()
        start = f"test -e ../quota || {{ echo 'quota exceeded' >&2; exit 1; }}; {ENGINE['start']}"
        head = self.launch(self.cluster_with({"start": start}))
        self.wait_for_words("provider.start: quota exceeded")
        (self.root / "quota").touch()
        head.wait()
        self.assert_completed(1, 6)

    def test_a_sick_worker_is_replaced_but_none_for_a_typo(self):
        start = "echo >>../starts; if mkdir ../first 2>/dev/null; then export SICK=1; fi; " + ENGINE["start"]
        commands = {'sleep 0.3; test -z "$SICK"; ratchet report loss={x}': 0, "pyhton train.py {x}": 1}
        for command, status in commands.items():
            self.dir = self.root / f"ends-with-{status}"
            self.write(steps=1, trainable=None, command=command, num_samples=30, space=X, max_failures=1)
            (self.root / "starts").write_text("")
            self.launch(self.cluster_with({"start": start})).wait(status)
            states = {trial["state"] for trial in self.status()["trials"]}
            self.assertEqual(states, {"failed" if status else "completed"})
            self.assertEqual(len((self.root / "starts").read_text()), 2 if status else 3)

    def test_an_idle_worker_is_given_back_during_the_run(self):
        self.write(steps=2, num_samples=2, space=X)
        cues = [self.probe.cue("hold", step=2, trial=trial) for trial in (0, 1)]
        head = self.launch(self.cluster_with(idle_timeout="200ms"))
        for cue in cues:
            cue.reached()
        cues[0].remove()
        wait_for(lambda: len(self.holdings()) == 1, "one worker to go")
        cues[1].remove()
        head.wait()
        self.assertEqual([t["preemptions"] for t in self.assert_completed(2, 2)["trials"]], [0, 0])

    def test_ctrl_c_ends_a_start_in_flight_and_stops_its_name(self):
        self.write()
        head = self.launch(self.cluster_with({"start": 'echo $$ >"jobs/$RATCHET_INSTANCE"; sleep 1000'}))
        wait_for(self.holdings, "a start")
        self.interrupt(head)
        head.wait(128 + signal.SIGINT)
        self.assertEqual(self.holdings(), set())
        self.assert_no_orphans()

    def test_what_cannot_be_given_back_is_named_and_fails_the_run_until_it_is_gone(self):
        self.write()
        stop = f'test -e ../allowed || {{ echo forbidden; exit 1; }}; {ENGINE["stop"]}'
        cluster = self.cluster_with({"stop": stop})
        head = self.launch(cluster).wait(1)
        (name,) = self.holdings()
        self.assertIn(f"cannot give back {name}: provider.stop: forbidden", head.err)
        self.assertIn(f"these workers are left: {name}; run this again, or run `ratchet down ", head.err)
        self.assertEqual(self.status()["state"], "finished")

        (self.root / "allowed").touch()
        self.launch(cluster).wait()
        self.assertEqual(self.holdings(), set())

    def test_mistakes_in_a_cluster_file_have_a_place(self):
        file = self.root / "bad.yaml"
        for text, message in {
            "provider: slrum": "bad.yaml:1:11: provider is `slrum`",
            "provider: {type: slurm, partiton: a}": "did you mean `partition`?",
            "provider: {type: slurm, time: soon}": "provider.time is `soon`",
            "provider: slurm\nimage: a": "bad.yaml:2:8: image cannot be used with Slurm",
            "provider: kubernetes": "image is missing",
            "provider: {type: command, start: a, list: b}": "provider.stop is missing",
            "provider: slurm\nmin_workers: 3\nmax_workers: 2": "at most max_workers, 2",
            "provider: slurm\nname: two words": "machines are named after it",
            "provider: slurm\nworker: {gpu: 0.5}": "a worker has whole GPUs",
            "name: a": "provider is missing",
        }.items():
            file.write_text(text)
            self.assertIn(message, self.ratchet("up", file, "--dry-run", expect=2).err)


if __name__ == "__main__":
    main()
