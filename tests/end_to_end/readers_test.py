"""Reads the exports with pandas and with TensorBoard's own reader."""

import json
import os
import subprocess
import unittest
from pathlib import Path

from harness import X, Case, main

PYTHON = Path(os.environ.get("RATCHET_ENGINES", Path.home() / ".cache/ratchet-engines")) / "bin/python"

PANDAS = """
import sys, pandas
table = pandas.read_csv(sys.argv[1], float_precision="round_trip")
print(table.astype(object).to_json(orient="records", double_precision=15))
"""

TENSORBOARD = """
import json, sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import metadata
run = EventAccumulator(sys.argv[1]).Reload()
content = run.PluginTagToContent("hparams")[metadata.SESSION_START_INFO_TAG]
start = metadata.parse_session_start_info_plugin_data(content)
losses = [[event.step, event.value] for event in run.Scalars("loss")]
print(json.dumps([losses, start.hparams["x"].number_value, start.hparams["note"].string_value]))
"""


@unittest.skipUnless(PYTHON.exists(), "needs pandas and tensorboard in RATCHET_ENGINES")
class Readers(Case):
    def export(self, kind):
        self.write(steps=3, num_samples=2, space=X | {"note": '=1+1, "é"'})
        self.run_head()
        self.ratchet("results", self.dir, "--format", kind, "--out", self.root / kind)
        return self.root / kind

    def read(self, program, path):
        return json.loads(subprocess.check_output([PYTHON, "-c", program, path]))

    def test_pandas_loads_the_csv(self):
        rows = self.read(PANDAS, self.export("csv"))
        self.assertEqual(len(rows), 6)
        for row, result in zip(rows, self.results()):
            self.assertEqual((row["trial"], row["iteration"]), (result["trial"], result["iteration"]))
            self.assertAlmostEqual(row["loss"], result["metrics"]["loss"], places=12)
            self.assertEqual(row["config/note"], "'" + result["config"]["note"])

    def test_tensorboard_finds_scalars_and_hyperparameters(self):
        points, x, note = self.read(TENSORBOARD, self.export("tensorboard") / "trial_1")
        results = [result for result in self.results() if result["trial"] == 1]
        self.assertEqual({"x": x, "note": note}, results[0]["config"])
        self.assertEqual([step for step, _ in points], [1, 2, 3])
        for (_, value), result in zip(points, results):
            self.assertAlmostEqual(value, result["metrics"]["loss"], places=5)


if __name__ == "__main__":
    main()
