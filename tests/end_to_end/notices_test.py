"""A notice repeats no step, wherever it comes from and whichever processes it reaches."""

import os
import signal

from harness import Case, ends, main, spans
from processes import descendants, send
from servers import Cloud


class Notices(Case):
    def reach_step_4(self, *actions, worker_flags=()):
        """Only a notice can bring about a checkpoint before the end."""
        self.write(checkpoint={"every": 100}, max_failures=0)
        self.cue = self.probe.cue("await_notice", *actions, step=4)
        self.head = self.listen()
        self.worker = self.start_worker(*worker_flags)
        self.runner = self.cue.reached()["pid"]

    def finish_on_another_worker(self):
        self.worker.wait()
        self.cue.remove()
        self.start_worker()
        return self.finish()

    def finish(self):
        self.head.wait()
        trial = self.assert_completed(1, 6)["trials"][0]
        self.assertEqual((trial["failures"], trial["preemptions"]), (0, 1))
        self.assertEqual(ends(trial), ["notice", "finished"])
        self.assert_no_orphans()
        return trial

    def assert_nothing_repeated(self, trial):
        self.assertEqual(spans(trial), [(0, 4), (4, 6)])
        self.assertEqual(self.probe.steps(0), [1, 2, 3, 4, 5, 6])

    def test_loses_little_on_sigterm_to_the_worker(self):
        self.reach_step_4()
        self.worker.signal(signal.SIGTERM)
        self.assert_nothing_repeated(self.finish_on_another_worker())

    def test_loses_little_on_sigint_to_the_workers_process_group(self):
        self.reach_step_4()
        os.killpg(self.worker.pid, signal.SIGINT)
        self.assert_nothing_repeated(self.finish_on_another_worker())

    def test_loses_little_on_sigterm_to_every_process_of_the_node(self):
        self.reach_step_4()
        send([self.worker.pid] + descendants(self.worker.pid), signal.SIGTERM)
        self.assert_nothing_repeated(self.finish_on_another_worker())

    def test_loses_little_on_sigterm_to_the_runners_process_group(self):
        self.reach_step_4()
        os.killpg(os.getpgid(self.runner), signal.SIGTERM)
        self.assert_nothing_repeated(self.finish())

    def test_fault_a_shutdown_script_sends_sigint_to_the_trainable(self):
        self.reach_step_4(worker_flags=["--spot"])
        send([self.runner], signal.SIGINT)
        self.assert_nothing_repeated(self.finish())

    def test_fault_a_step_takes_an_hour_and_the_notice_is_30_s(self):
        self.reach_step_4("once", "yield")
        self.worker.signal(signal.SIGTERM)
        self.worker.wait()
        self.assertEqual(self.checkpoints(), ["3.1"])
        self.assertIsNone(self.best()["checkpoint"])
        trial = self.finish_on_another_worker()
        self.assertEqual(spans(trial), [(0, 3), (3, 6)])
        self.assertEqual([result["metrics"]["yields"] for result in self.results()], [0, 0, 0, 1, 1, 1])

    def test_preemption_is_not_failure_when_the_notice_makes_the_step_throw(self):
        self.reach_step_4("throw")
        self.worker.signal(signal.SIGTERM)
        self.finish_on_another_worker()
        self.assertEqual([save["iteration"] for save in self.probe.ledger("save")], [6])

    def test_preemption_is_not_failure_when_the_notice_makes_the_step_crash(self):
        self.reach_step_4("segfault")
        self.worker.signal(signal.SIGTERM)
        self.finish_on_another_worker()

    def test_a_worker_that_is_killed_before_its_step_ends_is_only_lost(self):
        self.reach_step_4("hold")
        self.worker.signal(signal.SIGTERM)
        self.head.says("has a notice")
        self.worker.kill()
        self.cue.remove()
        self.start_worker()
        self.head.wait()
        trial = self.assert_completed(1, 6)["trials"][0]
        self.assertEqual((ends(trial), trial["failures"]), (["worker_lost", "finished"], 0))

    def heed(self, vendor):
        cloud = Cloud()
        self.addCleanup(cloud.close)
        self.reach_step_4(worker_flags=["--notice", vendor, "--notice-url", cloud.url])
        cloud.preempted.set()
        self.assert_nothing_repeated(self.finish_on_another_worker())

    def test_loses_little_on_a_notice_from_aws(self):
        self.heed("aws")

    def test_loses_little_on_a_notice_from_gcp(self):
        self.heed("gcp")

    def test_loses_little_on_a_notice_from_azure(self):
        self.heed("azure")


if __name__ == "__main__":
    main()
