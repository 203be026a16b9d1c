"""Installs Ratchet with pip into fresh environments, from a wheel and from a git URL.

pip builds in isolation as it does for a user, but takes what it needs from wheels that the test packs from
the engines' environment. Each build has this build's options, so ccache serves every object.
"""

import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import unittest
import zipfile
from pathlib import Path

from harness import RATCHET, main
from python_case import ENGINES, PythonCase

SOURCE = Path(__file__).resolve().parents[2]
PARTS = "CMakeLists.txt README.md pyproject.toml cluster cmake schedulers search trainable tuner".split()
SITE = next(ENGINES.glob("lib/python3*/site-packages/scikit_build_core"), ENGINES / "none").parent
CACHE = (RATCHET.parents[1] / "CMakeCache.txt").read_text()
IS_CACHED = re.search("_LAUNCHER:.*ccache", CACHE) and "CMAKE_BUILD_TYPE:STRING=Release" in CACHE

SWEEP = """
def train(config):
    (ratchet.checkpoint_dir() / "where").write_text(sys.prefix)
    ratchet.report({"loss": config["x"]})
print((ratchet.tune(train, **GRID).best.checkpoint / "where").read_text())
"""


def pack(name, folder):
    (found,) = importlib.metadata.distributions(name=name, path=[str(SITE)])
    with zipfile.ZipFile(folder / f"{name}-{found.version}-py3-none-any.whl", "w") as wheel:
        for file in found.files:
            if file.suffix != ".pyc" and ".." not in file.parts and file.locate().is_file():
                wheel.write(file.locate(), str(file))


@unittest.skipUnless((SITE / "scikit_build_core").exists(), "there is no scikit-build-core")
@unittest.skipUnless(IS_CACHED or os.environ.get("RATCHET_TEST_SLOW"), "it would compile everything again")
class Installing(PythonCase):
    def setUp(self):
        super().setUp()
        self.source, wheels = self.root / "source", self.root / "wheels"
        for folder in (self.source, wheels):
            folder.mkdir()
        self.run_program("cp", "-r", *(SOURCE / part for part in PARTS), self.source)
        for name in ("cloudpickle", "packaging", "pathspec", "scikit_build_core"):
            pack(name, wheels)
        kept = "CMAKE_CXX_COMPILER|CMAKE_CXX_COMPILER_LAUNCHER|CMAKE_CXX_FLAGS_RELEASE|RATCHET_WERROR"
        options = re.findall(rf"^({kept}):\w+=(.+)", CACHE, re.M)
        self.of_pip = {
            "CCACHE_BASEDIR": str(self.root),
            "CCACHE_NOHASHDIR": "true",
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_FIND_LINKS": str(wheels),
            "PIP_NO_CACHE_DIR": "1",
            "PIP_NO_INDEX": "1",
            "SKBUILD_CMAKE_DEFINE": ";".join(map("=".join, options)),
            "TMPDIR": str(self.root / "tmp"),
        }
        self.prefix = self.root / "an environment"
        self.python = self.prefix / "bin/python"
        self.run_program("/usr/bin/python3", "-m", "venv", "--without-pip", self.prefix)
        self.env |= {"PYTHONPATH": "", "PATH": f"{self.prefix}/bin:/usr/bin:/bin"}

    def run_program(self, *words, env=None):
        env = os.environ | {"PYTHONPATH": ""} | (env or {})
        done = subprocess.run(words, cwd=self.project, env=env, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout[-3000:] + done.stderr[-3000:])
        return done.stdout

    def pip(self, *words):
        self.run_program(
            ENGINES / "bin/python", "-m", "pip", "--python", self.python, *words, env=self.of_pip
        )

    def assert_it_works(self):
        shutil.rmtree(self.source)
        self.assertEqual(self.script(SWEEP).out, f"{self.prefix}\n")
        shell = "ratchet init --python new && ratchet run new/tune.yaml --set num_samples=2 --json >status"
        self.run_program("sh", "-c", shell, env=self.env)
        self.assertEqual(json.loads((self.project / "status").read_text())["state"], "finished")

    def test_a_wheel(self):
        self.pip("wheel", "--no-deps", self.source)
        (wheel,) = self.project.glob("ratchet_tune-*-py3-none-linux_*.whl")
        self.pip("install", wheel)

        # As with a PyTorch or a conda environment that has other releases of the same libraries.
        (executable,) = self.prefix.glob("lib/*/site-packages/ratchet/_installation/bin/ratchet")
        rivals = self.root / "rivals"
        rivals.mkdir()
        for library in executable.parents[1].glob("lib/lib[pzy]*"):
            (rivals / library.name).write_text("no library")
        loaded = self.run_program("ldd", executable, env={"LD_LIBRARY_PATH": str(rivals)})
        of_system = re.findall(r"(\w+)\.so\S* => (?!.*_installation)", loaded)
        self.assertLessEqual(set(of_system), {"libc", "libdl", "libm", "libpthread", "libresolv", "librt"})
        self.assertIn("libzmq", loaded)
        self.assert_it_works()

        beside_torch = """
            import torch
            weights = torch.arange(3.0)
            print(ratchet.tune(lambda config: weights.sum(), **GRID | {"dir": "torch"}).best.value)
            assert "_installation" not in open("/proc/self/maps").read()
            """
        env = {"PYTHONPATH": "/usr/lib/python3/dist-packages"}
        self.assertEqual([float(self.script(beside_torch, env=env).out) for _ in "ab"], [3, 3])

    def test_a_git_url(self):
        git = ["git", "-C", self.source, "-c", "user.name=test", "-c", "user.email=test@localhost"]
        for words in (["init"], ["add", "."], ["-c", "commit.gpgsign=false", "commit", "-m", "Snapshot"]):
            self.run_program(*git, *words)
        self.pip("install", f"git+file://{self.source}")
        self.assert_it_works()


if __name__ == "__main__":
    main()
