"""`ratchet init`, and completion in real shells."""

import json
import os
import pty
import select
import shutil
import subprocess
import unittest

from harness import RATCHET, Case, main
from processes import wait_for

ENVIRONMENT = os.environ | {"PATH": f"{RATCHET.parent}:{os.environ['PATH']}"}


class Init(Case):
    def follow_advice(self, *words):
        """Runs the commands that `init` prints."""
        advice = self.ratchet("init", *words).out.split("Next:")[1]
        shell = subprocess.run(
            ["sh", "-ec", advice], cwd=self.root, env=ENVIRONMENT, capture_output=True, text=True
        )
        self.assertEqual(shell.returncode, 0, shell.stderr)
        self.assertIn("save and load reproduce", shell.stdout)

    def test_a_python_project_works(self):
        self.follow_advice("--python")
        self.dir = self.root / "ratchet-results/tune"
        self.assertLess(self.best()["value"], 0.01)

    def test_a_cpp_project_works_with_the_build_folder(self):
        self.follow_advice("Zoë's sweep")
        self.dir = self.root / "Zoë's sweep/ratchet-results/tune"
        self.assertLess(self.best()["value"], 0.01)

    def test_nothing_is_overwritten(self):
        project = self.root / "project"
        (project / "tune.yaml").write_text("mine")
        self.assertIn("tune.yaml exists", self.ratchet("init", project, expect=2).err)
        self.assertEqual({path.name: path.read_text() for path in project.iterdir()}, {"tune.yaml": "mine"})
        self.ratchet("init", project / "tune.yaml", expect=2)
        self.ratchet("init", "--cpp", "--python", expect=2)
        written = json.loads(self.ratchet("init", "a/b", "--python", "--json").out)["files"]
        self.assertEqual(written, sorted(map(str, (self.root / "a/b").iterdir())))


class Completion(Case):
    """Each line is typed into a terminal with a tab after it, and must be completed as shown."""

    LINES = {
        "kill-r": "kill-random-node",
        "run proj": "run project/",
        "run x --retr": "run x --retry-failed",
        "run x --dir outp": "run x --dir output/",
        "results x --format ten": "results x --format tensorboard",
        "completion zs": "completion zsh",
    }

    def script(self, shell):
        path = self.root / f"_ratchet.{shell}"
        path.write_text(self.ratchet("completion", shell).out)
        return path

    def type_into(self, argv, setup):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        env = ENVIRONMENT | {"HOME": str(self.root), "TERM": "xterm"}
        shell = subprocess.Popen(
            ["setsid", "-c", *argv], stdin=theirs, stdout=theirs, stderr=theirs, cwd=self.root, env=env
        )
        self.addCleanup(shell.wait)
        self.addCleanup(shell.kill)
        self.addCleanup(os.close, theirs)
        typed = self.root / "typed"
        typed.touch()

        def enter(line, count):
            os.write(ours, line.encode() + b"\n")

            def answered():
                while select.select([ours], [], [], 0)[0]:
                    os.read(ours, 65536)
                return typed.read_text().count("\n") == count

            wait_for(answered, f"the shell to take `{line}`")

        enter(f'{setup}; ratchet() {{ echo "$*" >>typed; }}; echo >>typed', 1)
        for number, line in enumerate(self.LINES):
            enter(f"ratchet {line}\t", number + 2)
        completed = [line.rstrip("/") for line in typed.read_text().splitlines()[1:]]
        self.assertEqual(completed, [line.rstrip("/") for line in self.LINES.values()])

    def test_bash(self):
        self.type_into(["bash", "--norc", "-i"], f"source {self.script('bash')}")

    @unittest.skipUnless(shutil.which("zsh"), "needs zsh")
    def test_zsh(self):
        self.script("zsh").rename(self.root / "_ratchet")
        self.type_into(["zsh", "-fi"], "fpath=($PWD $fpath); autoload compinit; compinit -u -D")

    @unittest.skipUnless(shutil.which("fish"), "needs fish")
    def test_fish(self):
        for line, completed in self.LINES.items():
            argv = [
                "fish",
                "--no-config",
                "-c",
                f"source {self.script('fish')}; complete -C 'ratchet {line}'",
            ]
            offers = subprocess.check_output(
                argv, cwd=self.root, text=True, env=ENVIRONMENT | {"HOME": str(self.root)}
            )
            self.assertEqual([offer.split("\t")[0] for offer in offers.splitlines()], completed.split()[-1:])


if __name__ == "__main__":
    main()
