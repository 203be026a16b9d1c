"""Runs the examples of the tutorial and the guides as they stand there, and follows every link."""

import json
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


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if not anchor or not target.exists():
        return target.exists()
    titles = re.findall(r"^#+ (.*)", prose(target), re.M)
    return anchor in (re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)


class Docs(Case):
    def shell(self, script):
        path = f"{RATCHET.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
        env = os.environ | {"PATH": path, "CMAKE_PREFIX_PATH": str(BUILD), "HOME": str(self.root)}
        env["PYTHONPATH"] = str(BUILD / "share/ratchet/python")
        done = subprocess.run(["sh", "-ec", script], cwd=self.root, env=env, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def save_files_of(self, page):
        for name, text in re.findall(
            r"In `(\S+)`:\n\n```\w+\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S
        ):
            (self.root / name).write_text(text)

    def follow(self, page):
        """Saves each block that follows "In `FILE`:", and runs the `sh` blocks."""
        if "`sweep.yaml` from [the tutorial]" in (DOCS / page).read_text():
            self.save_files_of("tutorial.md")
        self.save_files_of(page)
        return self.shell("".join(blocks(page, "sh")))

    def json_in(self, file):
        return json.loads((self.root / file).read_text())

    def test_every_link_leads_somewhere(self):
        pages = [*DOCS.glob("*.md"), DOCS.parent / "README.md", DOCS.parent / "CHANGELOG.md"]
        links = [(page, link) for page in pages for link in re.findall(r"\]\((?!http)(\S+?)\)", prose(page))]
        self.assertEqual([(page.name, link) for page, link in links if not leads_somewhere(page, link)], [])
        listed = {link for page, link in links if page.name == "README.md"}
        self.assertEqual({f"docs/{page.name}" for page in DOCS.glob("*.md")} - listed, set())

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

    def test_trainables(self):
        lines = self.follow("trainables.md").splitlines()
        self.assertEqual([json.loads(line)["loss"] for line in lines], [1 / 4, 1 / 16, 1 / 64])

    def test_scripts(self):
        self.follow("scripts.md")
        self.dir = self.root / "ratchet-results/script"
        epoch, weight = self.json_in("best/state.json")
        self.assertEqual((epoch, (weight - 3) ** 2), (self.best()["iteration"], self.best()["value"]))

    def test_objectives(self):
        self.follow("objectives.md")
        self.dir = self.root / "ratchet-results/tradeoff"
        fast = self.json_in("fast/config.json")
        self.assertEqual((fast["hidden"] % fast["heads"], fast["hidden"] <= 200), (0, True))
        self.assertGreater(len(self.best()["front"]), 1)

    def test_the_dashboard(self):
        self.follow("dashboard.md")
        self.assertIn("momentum", (self.root / "sweep.html").read_text())

    def test_chaos(self):
        self.assertIn("the same", self.follow("chaos.md"))

    def test_clusters(self):
        self.follow("clusters.md")
        self.dir = self.root / "ratchet-results/sweep"
        self.assertEqual((self.status()["state"], len(self.status()["trials"])), ("finished", 20))

    def test_cloud_machines(self):
        self.assertIn("n1-standard-8", self.follow("cloud-machines.md"))

    def test_fleets(self):
        self.follow("fleets.md")
        simulated = self.json_in("by-morning/simulation.json")
        self.assertEqual((simulated["seconds"] < 8 * 3600, simulated["cost"] > 0), (True, True))

    def test_simulation(self):
        self.follow("simulation.md")
        simulated = self.json_in("on-spot/simulation.json")
        self.assertAlmostEqual(simulated["cost"], 0.9 * simulated["worker_hours"])

    def test_jobs(self):
        self.assertEqual(self.follow("jobs.md").splitlines()[-1], "hello")

    def test_the_queue(self):
        self.addCleanup(self.shell, "ratchet down pool.yaml")
        self.follow("queue.md")
        self.dir = self.root / "ratchet-heads/pool/sweep"
        self.assertEqual(self.status()["state"], "finished")

    def test_mirrors(self):
        self.follow("mirror.md")
        self.dir = self.root / "monday"
        self.assertEqual(len(self.status()["trials"]), 24)

    def test_unattended_runs(self):
        self.assertIn("ratchet_best_value", self.follow("unattended.md"))
        self.assertEqual(self.json_in("event.json")["event"], "finished")

    def test_the_programs_in_cpp(self):
        ask, fronts = blocks("ask-and-tell.md", "cpp")
        lines = ["cmake_minimum_required(VERSION 3.22)", "project(search CXX)"]
        for name, text in {"search": blocks("in-process.md", "cpp")[0], "ask": ask, "fronts": fronts}.items():
            (self.root / f"{name}.cpp").write_text(text)
            lines.append(f"add_executable({name} {name}.cpp)")
        links = blocks("ask-and-tell.md", "cmake")[0]
        lines += [blocks("in-process.md", "cmake")[0], links, links.replace("(ask", "(fronts")]
        (self.root / "CMakeLists.txt").write_text("\n".join(lines))
        self.shell("cmake -B build\ncmake --build build")
        self.assertAlmostEqual(float(self.shell("build/search")), 3, delta=1)
        self.assertLess(min(float(line.split()[0]) for line in self.shell("build/ask").splitlines()), 0.5)
        self.assertGreater(len(self.shell("build/fronts").splitlines()), 1)


if __name__ == "__main__":
    main()
