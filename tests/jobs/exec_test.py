"""`termination_protect` and `ratchet exec`."""

import os
import pty
import select
import termios

from harness import main
from job_case import JobCase
from processes import alive, matching, wait_for


class Exec(JobCase):
    def setUp(self):
        super().setUp()
        self.start_pool("--workers", 0, "--listen", "127.0.0.1:0")
        self.worker = self.start_worker(join=self.pool / "join.json")

    def visit(self, *words, **options):
        return self.ratchet("exec", self.dir, "--", *words, **options)

    def test_a_failed_job_stays_until_it_is_cancelled(self):
        run = {"workdir": "/place", "command": "echo evidence > /place/file; exit 4"}
        self.job([run], env={"WORD": "set"}, termination_protection=True)
        self.submit(expect=4)
        visit = self.visit("sh", "-c", "cat file /place/file; echo $WORD >&2; exit 9", expect=9)
        self.assertEqual((visit.out, visit.err), ("evidence\n" * 2, "set\n"))
        self.assertIn("nothing", self.visit("nothing", expect=127).err)

        data = os.urandom(3 << 20)
        (self.root / "data").write_bytes(data)
        with open(self.root / "data") as file:
            self.assertEqual(self.visit("cat", stdin=file).paths[0].read_bytes(), data)

        behind = int(self.visit("sh", "-c", "sleep 1000 & echo $!").out)
        sleeper = self.start("exec", self.dir, "--", "sh", "-c", "echo asleep >&2; sleep 1000")
        sleeper.says("asleep")
        self.assertTrue(alive(behind))
        self.ratchet("cancel", self.pool, "job")
        self.assertIn("its environment is gone", sleeper.wait(1).err)
        wait_for(lambda: not alive(behind), "what was left running to end")
        wait_for(lambda: not matching(self.worker.scratch, "*/work-*"), "its files to go")
        self.assertNotEqual(self.visit("true", expect=None).status, 0)

    def test_a_running_job_has_a_shell_on_a_terminal(self):
        self.job("echo started; while [ ! -e go ]; do sleep 0.05; done")
        submit = self.start("submit", self.file, "--head", self.pool, "--wait")
        self.wait_for_log("started")

        visit = self.start("exec", self.dir, "--", "sh", "-c", "echo $$ >&2; exec sleep 1000")
        visit.says("\n")
        visit.kill()
        wait_for(lambda: not alive(int(visit.err)), "the command to end with its caller")

        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        termios.tcsetwinsize(theirs, (31, 97))
        settings = termios.tcgetattr(theirs)
        shell = self.start("exec", self.dir, stdin=theirs, stdout=theirs)
        screen = bytearray()

        def shows(text):
            if select.select([ours], [], [], 0)[0]:
                screen.extend(os.read(ours, 4096))
            return text in screen

        os.write(ours, b"sh -c 'stty size; exec sleep 1000'\n")
        wait_for(lambda: shows(b"31 97"), "the terminal's size")
        os.write(ours, b"\x03")
        wait_for(lambda: shows(b"^C"), "Ctrl-C to be shown")
        os.write(ours, b"exit 6\n")
        shell.wait(6)
        self.assertEqual(termios.tcgetattr(theirs), settings)
        self.go.touch()
        submit.wait()


if __name__ == "__main__":
    main()
