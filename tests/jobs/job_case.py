"""What the tests of batch jobs share."""

import json
import os
import subprocess

from harness import Case
from processes import wait_for

# Counts to $STEPS in the file $STATE. It stays in step $HOLD until the file $GO exists.
COUNTER = """
n=$(cat "$STATE" 2>/dev/null || echo 0)
echo "from $n"
while [ "$n" -lt "$STEPS" ]; do
  n=$((n + 1))
  while [ "$n" = "$HOLD" ] && [ ! -e "$GO" ]; do echo "holding"; sleep 0.1; done
  echo "$n" > "$STATE"
  ratchet report n="$n"
done
"""


class JobCase(Case):
    """Its commands have the environment `env`, in which HOME is the test's and there are no credentials."""

    def setUp(self):
        super().setUp()
        self.project = self.file.parent
        self.go = self.project / "go"
        self.env = {"HOME": str(self.root), "PATH": f"/usr/bin:{os.environ['PATH']}"}

    def start(self, *words, env=None, prefix=(), **options):
        foreign = [name for name in os.environ if name.startswith(("AWS_", "RCLONE_", "GOOGLE_"))]
        foreign = [f"--unset={name}" for name in foreign if name not in self.env | (env or {})]
        return super().start(*words, env=self.env | (env or {}), prefix=("env", *foreign, *prefix), **options)

    def job(self, run, imports=None, **settings):
        defaults = {"name": "job", "max_failures": 0, "worker_timeout": "60s", "checkpoint": {"every": 1}}
        self.file.write_text(json.dumps(defaults | {"run": run, "import": imports} | settings))

    def counting(self, state, steps=6, hold=4):
        """The `env` of COUNTER."""
        return {"STATE": state, "STEPS": steps, "HOLD": hold, "GO": str(self.go)}

    def log(self, trial=0):
        path = self.dir / "trials" / str(trial) / "log.txt"
        return path.read_text() if path.exists() else ""

    def wait_for_log(self, text):
        wait_for(lambda: text in self.log(), f"`{text}` in the log")

    def failure(self, *words):
        """Runs a job that must fail, and returns its error."""
        self.run_head("--fresh", *words, expect=1)
        return self.trial()["error"]

    def start_pool(self, *words):
        """Starts a lasting head; `dir` is then the folder of the entry `job`."""
        self.pool = self.root / "pool"
        self.dir = self.pool / "job"
        head = self.start("head", "--dir", self.pool, *words)
        wait_for(lambda: (self.pool / "join.json").exists() or head.status is not None, "join.json")
        return head

    def submit(self, expect=0):
        return self.ratchet("submit", self.file, "--head", self.pool, "--wait", expect=expect)

    def tool(self, *argv, **options):
        done = subprocess.run(argv, env=os.environ | self.env, capture_output=True, text=True, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.strip()

    def commit(self, repository, **files):
        """Makes the repository if need be, and returns the new commit."""
        repository.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (repository / name).write_text(text)
        git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost")
        self.tool(*git, "init", "--quiet", "--initial-branch=main")
        self.tool(*git, "add", ".")
        self.tool(*git, "commit", "--quiet", "--message=change")
        return self.tool(*git, "rev-parse", "HEAD")
