"""Credentials reach the trial, and none of the files that Ratchet writes."""

import sqlite3

from harness import Case, main

SCRIPT = """
import json, os, shlex, urllib.parse
names = ["PGPASSWORD", "DATABASE_URL", "A_SECRET", "WORKER_TOKEN", "MAX_TOKENS"]
values = {name: os.environ.get(name, "") for name in names}
print(values, json.dumps(values), json.dumps(repr(values)), urllib.parse.urlencode(values))
print(*map(shlex.quote, values.values()), urllib.parse.urlsplit(values["DATABASE_URL"]).password)
print("length", len(values["PGPASSWORD"]), "of", values["MAX_TOKENS"])
if "FAIL" in os.environ:
    raise SystemExit(f"cannot log in with {values}")
"""
ENV = {
    "PGPASSWORD": "FAKE-one",
    "DATABASE_URL": "postgres://me:FAKE-two@db/x",
    "A_SECRET": "FAKE\\ 'thr\"ée",
    "MAX_TOKENS": "1000000",
}


class Credentials(Case):
    def write_script(self, env, **settings):
        self.file.with_name("train.py").write_text(SCRIPT)
        command = "python3 train.py && ratchet report loss=1"
        self.write(1, trainable=None, command=command, env=env, max_failures=0, **settings)

    def leaks(self):
        self.ratchet("results", self.dir, "--out", "page.html")
        files = [path for path in [*self.dir.rglob("*"), self.root / "page.html"] if path.is_file()]
        return [path.name for path in files if b"FAKE" in path.read_bytes()]

    def test_no_file_has_a_credential_however_it_was_printed(self):
        self.write_script(ENV | {"FAIL": "1"})
        self.assertNotIn("FAKE", self.run_head(expect=1).err)
        self.assertEqual(self.leaks(), [])
        self.assertIn("length 8 of 1000000", self.ratchet("logs", self.dir, 0).out)
        self.assertIn("1000000", (self.dir / "experiment.yaml").read_text())
        validation = self.ratchet("validate", self.file, expect=1)
        self.assertIn("cannot log in", validation.out + validation.err)
        self.assertNotIn("FAKE", validation.out + validation.err)

    def test_the_workers_own_credentials_are_blanked(self):
        self.write_script({})
        self.run_head(env={"WORKER_TOKEN": "FAKE-four"})
        self.assertEqual(self.leaks(), [])

    def test_a_shipped_experiment_file_is_private(self):
        self.write(env=ENV, files=["tune.json"])
        self.listen()
        self.assertEqual((self.dir / "staging/files").stat().st_mode & 0o77, 0)

    def test_a_credential_that_an_earlier_release_stored_is_erased(self):
        space = {"x": {"type": "float", "low": 0, "high": 1}}
        self.write_script(ENV, space=space)
        self.run_head()
        database = sqlite3.connect(self.dir / "experiment.db")
        with database:
            database.execute("PRAGMA secure_delete = OFF")
            change = ("PGPASSWORD: {secret: true}", "PGPASSWORD: FAKE-one\n  PADDING: " + "x" * 9000)
            database.execute("UPDATE settings SET yaml = replace(yaml, ?, ?)", change)
        database.close()
        (self.dir / "trials/0/log.txt").write_text("the password is FAKE-one\n")
        self.assertEqual(sorted(self.leaks()), ["experiment.db", "log.txt"])

        self.write_script(ENV, space=space, num_samples=2)
        self.run_head()
        self.assertEqual(self.leaks(), [])
        self.assertEqual(self.ratchet("logs", self.dir, 0).out, "the password is ***\n")
        self.assertIn("length 8", self.ratchet("logs", self.dir, 1).out)


if __name__ == "__main__":
    main()
