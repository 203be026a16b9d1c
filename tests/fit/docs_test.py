"""Runs the examples of the pages for newcomers, as they stand there."""

import os
import re
import subprocess
import sys
from pathlib import Path

from harness import RATCHET, Case, main

DOCS = Path(__file__).resolve().parents[2] / "docs"
BUILD = RATCHET.parents[1]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S)


class Docs(Case):
    def shell(self, script):
        path = f"{RATCHET.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
        env = os.environ | {"PATH": path, "CMAKE_PREFIX_PATH": str(BUILD)}
        env["PYTHONPATH"] = str(BUILD / "share/ratchet/python")
        done = subprocess.run(["sh", "-ec", script], cwd=self.root, env=env, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def follow(self, page):
        """Saves each block that follows "In `FILE`:", and runs the `sh` blocks."""
        for name, text in re.findall(
            r"In `(\S+)`:\n\n```\w+\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S
        ):
            (self.root / name).write_text(text)
        self.shell("".join(blocks(page, "sh")))

    def test_the_tutorial(self):
        self.follow("tutorial.md")
        self.dir = self.root / "ratchet-results/sweep"
        self.assertEqual(len(self.status()["trials"]), 30)
        self.assertEqual(
            {path.name for path in (self.root / "best").iterdir()}, {"config.json", "state.json"}
        )
        self.dir = self.root / "ratchet-results/Descent"
        self.assertEqual(len(self.status()["trials"]), 20)

        script = self.root / "train.py"
        script.write_text(script.read_text().replace("self.velocity = json.loads", "_ = json.loads"))
        self.assertIn("`loss` is not reproduced", self.ratchet("validate", "sweep.yaml", expect=1).err)

    def test_python(self):
        self.follow("python.md")
        self.dir = self.root / "ratchet-results/train"
        self.assertEqual((len(self.status()["trials"]), self.best()["value"] < 0.01), (20, True))

    def test_the_readme(self):
        (self.root / "readme.py").write_text(blocks("../README.md", "python")[0])
        self.assertAlmostEqual(
            float(self.shell("python3 readme.py").split()[1].rstrip("}")), 0.01, delta=0.01
        )

    def test_coming_from_weights_and_biases(self):
        self.follow("from-wandb.md")
        self.dir = self.root / "ratchet-results/tune"
        self.assertEqual((len(self.status()["trials"]), self.best()["value"] < 9), (8, True))

    def test_changing_an_experiment(self):
        self.follow("changing.md")
        self.dir = self.root / "ratchet-results/sweep"
        trials = self.status()["trials"]
        self.assertEqual([list(t["config"]) for t in trials], [["lr"]] * 16 + [["lr", "decay"]] * 9)
        self.assertEqual([t["id"] for t in trials if t["forgotten"]], [0, 1])
        self.assertEqual((self.best()["trial"], self.best()["iteration"]), (24, 10))
        self.assertEqual(len((self.root / "trials.csv").read_text().splitlines()), 26)
        self.dir = self.root / "ratchet-results/next"
        self.assertLess(self.best()["value"], 0.25 + 0.1)
        self.assertIn(blocks("changing.md", "text")[0], self.ratchet("run", "sweep.yaml", "--fresh").err)

    def test_coming_from_optuna_and_ray(self):
        self.follow("from-ray-and-optuna.md")
        self.dir = self.root / "ratchet-results/train"
        self.assertIn("early_stopped", [trial["state"] for trial in self.status()["trials"]])
        self.dir = self.root / "ratchet-results/study"
        self.assertEqual([trial["state"] for trial in self.status()["trials"]], ["completed"] * 30)

        (self.root / "ray.yaml").write_text(blocks("from-ray-and-optuna.md", "yaml")[0])
        (self.root / "train.py").write_text("import ratchet\nratchet.serve(lambda _: {'mean_accuracy': 1})")
        self.assertIn("20 trials to maximise mean_accuracy", self.ratchet("validate", "ray.yaml").out)

    def test_in_process(self):
        (self.root / "search.cpp").write_text(blocks("in-process.md", "cpp")[0])
        start = (
            "cmake_minimum_required(VERSION 3.22)\nproject(search CXX)\nadd_executable(search search.cpp)\n"
        )
        (self.root / "CMakeLists.txt").write_text(start + blocks("in-process.md", "cmake")[0])
        self.shell("cmake -B build\ncmake --build build")
        self.assertAlmostEqual(float(self.shell("build/search")), 3, delta=1)


if __name__ == "__main__":
    main()
