"""The base of tests that run a user's Python script, with the package of the build folder."""

import json
import os
import sys
import textwrap
from pathlib import Path

from harness import RATCHET, Case
from processes import Command, wait_for

PACKAGE = RATCHET.parents[1] / "share/ratchet/python"
ENGINES = Path(os.environ.get("RATCHET_ENGINES", Path.home() / ".cache/ratchet-engines"))

# What every script starts with. `note` appends to a ledger outside the project, and `gate` waits for a file.
PRELUDE = """\
import json, os, sys, time
import ratchet

def note(*words):
    with open(os.environ["OUTSIDE"] + "/ledger", "a") as ledger:
        ledger.write(" ".join(map(str, words)) + "\\n")

def gate(name):
    while not os.path.exists(os.environ["OUTSIDE"] + "/" + name):
        time.sleep(0.01)

GRID = dict(space={"x": ratchet.Choice([1, 2, 3])}, metric="loss", mode="min", search="grid")
GRID.update(dir=os.environ["OUTSIDE"] + "/experiment", worker_timeout="60s")
"""


class PythonCase(Case):
    python = sys.executable

    def setUp(self):
        super().setUp()
        self.project = self.file.parent
        (self.root / "ledger").touch()
        self.env = {"PYTHONPATH": str(PACKAGE), "OUTSIDE": str(self.root), "TMPDIR": str(self.root / "tmp")}

    def save(self, name, text):
        (self.project / name).parent.mkdir(parents=True, exist_ok=True)
        (self.project / name).write_text(textwrap.dedent(text))

    def start_python(self, *words, env=None, **options):
        stem = self.root / "output" / str(len(self.commands))
        env = os.environ | self.env | (env or {})
        self.commands.append(Command([self.python, *words], stem, env=env, cwd=self.project, **options))
        return self.commands[-1]

    def start_script(self, text, *words, **options):
        """The script has no `__main__` guard."""
        self.save("sweep.py", PRELUDE + textwrap.dedent(text))
        return self.start_python("sweep.py", *words, **options)

    def script(self, text, *words, expect=0, **options):
        return self.start_script(text, *words, **options).wait(expect)

    def printed(self, text, *words, **options):
        """The JSON that the script prints."""
        return json.loads(self.script(text, *words, **options).out)

    def ledger(self):
        return (self.root / "ledger").read_text().splitlines()

    def wait_for_note(self, line, script):
        wait_for(lambda: line in self.ledger() or script.status is not None, f"`{line}` in the ledger")
        self.assertIn(line, self.ledger())

    def open_gate(self, name):
        (self.root / name).touch()

    def history(self, trial=0, metric="loss"):
        return [row["metrics"].get(metric) for row in self.results() if row["trial"] == trial]

    def assert_nothing_is_left(self):
        self.assert_no_orphans()
        self.assertEqual(list(self.project.glob(".ratchet*")), [])
