"""`ratchet.tune` in a real Jupyter kernel."""

import json
import subprocess
import textwrap
import unittest

from harness import main
from processes import descendants, wait_for
from python_case import ENGINES, PRELUDE, PythonCase

MARKUP = "<img src=x onerror=alert(1)>"

TRAIN = """
class Model:
    def loss(self, x, epoch):
        return 1 / (x - 1) / epoch

def train(config):
    note("trial")
    for epoch in (1, 2):
        ratchet.report({"loss": Model().loss(config["x"], epoch)})
"""
TUNE = f"""
GRID["space"]["text"] = {MARKUP!r}
results = ratchet.tune(train, **GRID, max_failures=0)
results
"""

# Runs a cell, and interrupts the kernel as Jupyter's button does once the cell shows a running trial.
INTERRUPTER = """
import sys
from jupyter_client.manager import start_new_kernel

manager, client = start_new_kernel()
def on_output(message):
    if "<td>running</td>" in str(message["content"]) and not hasattr(manager, "was_interrupted"):
        manager.was_interrupted = True
        manager.interrupt_kernel()
print(client.execute_interactive(sys.argv[1], output_hook=on_output)["content"]["ename"], flush=True)
sys.stdin.read()
print(client.execute_interactive(sys.argv[1], output_hook=on_output)["content"]["status"], flush=True)
manager.shutdown_kernel()
"""


@unittest.skipUnless((ENGINES / "bin/jupyter-nbconvert").exists(), "there is no nbconvert")
class Notebook(PythonCase):
    python = ENGINES / "bin/python"

    def setUp(self):
        super().setUp()
        self.env |= {"HOME": str(self.root), "PATH": f"{ENGINES}/bin:/usr/bin:/bin"}

    def execute(self, *cells):
        """Returns each cell's outputs."""
        blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
        cells = [blank | {"id": f"c{n}", "source": textwrap.dedent(text)} for n, text in enumerate(cells)]
        self.save(
            "sweep.ipynb", json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})
        )
        words = ["--to", "notebook", "--execute", "--allow-errors", "--stdout", "sweep.ipynb"]
        executed = json.loads(self.start_python("-m", "nbconvert", *words).wait().out)
        return [cell["outputs"] for cell in executed["cells"]]

    def test_a_sweep_and_the_same_in_a_new_kernel(self):
        _, _, (progress, failure, shown), (table,) = self.execute(PRELUDE, TRAIN, TUNE, "results.dataframe()")
        self.assertIn("finished after", "".join(progress["data"]["text/html"]))
        self.assertIn("return 1 / (x - 1) / epoch", "".join(failure["text"]))
        page = "".join(shown["data"]["text/html"])
        self.assertIn("Best: trial 2, loss=0.25 at iteration 2", page)
        self.assertIn("<td>&lt;img src=x", page)
        self.assertNotIn("<img", page + "".join(progress["data"]["text/html"]))
        self.assertIn("config/x", "".join(table["data"]["text/html"]))

        edited = TRAIN.replace("/ epoch", "* epoch")
        outputs = self.execute(PRELUDE, "a_new_cell = 1", "\n\n" + TRAIN, TUNE, edited, TUNE)
        self.assertEqual(outputs[3][-1]["output_type"], "execute_result")
        self.assertEqual([output["ename"] for output in outputs[5]], ["RevisionError"])
        self.assertEqual(self.ledger(), ["trial"] * 3)
        self.assert_nothing_is_left()

    def test_the_kernel_is_interrupted(self):
        cell = """
            def train(config):
                for epoch in range(ratchet.iteration(), 10**9):
                    note(epoch)
                    (ratchet.checkpoint_dir() / "state").write_text(str(epoch))
                    ratchet.report({"loss": epoch})
                    if os.path.exists(os.environ["OUTSIDE"] + "/end"):
                        break
            ratchet.tune(train, **GRID, num_samples=1)
            """
        jupyter = self.start_python("-c", INTERRUPTER, PRELUDE + textwrap.dedent(cell), stdin=subprocess.PIPE)
        wait_for(lambda: jupyter.out or jupyter.status is not None, "the end of the cell")
        self.assertEqual(jupyter.out, "KeyboardInterrupt\n")
        self.assertEqual(len(descendants(jupyter.pid)), 1)
        self.assertEqual(len(descendants()), 2)
        trial = self.trial()
        self.assertEqual(self.status()["state"], "interrupted")
        self.assertEqual(trial["checkpoint_iteration"] or 0, trial["iteration"])

        self.open_gate("end")
        jupyter.process.stdin.close()
        self.assertEqual(jupyter.wait().out, "KeyboardInterrupt\nok\n")
        self.assertEqual(self.history(), list(range(trial["iteration"] + 1)))
        self.assert_nothing_is_left()


if __name__ == "__main__":
    main()
