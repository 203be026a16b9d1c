"""Holds the JSON Schema and the reference page to what the reader really does.

Usage: reference_test.py ECHO GENERATOR. ECHO prints a file's settings or its mistakes, and GENERATOR prints
the schema that the table of keys gives.
"""

import copy
import json
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

try:
    import jsonschema
    import yaml
except ImportError as missing:
    print(f"skipped: {missing}")
    sys.exit(77)

ECHO = sys.argv.pop(1)
GENERATOR = sys.argv.pop(1)
ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "schema/experiment.schema.json").read_text())
PAGE = "".join((ROOT / "docs" / page).read_text() for page in ("experiment-files.md", "jobs.md"))
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
TOP, DEFINED = SCHEMA["properties"], SCHEMA["definitions"]
SCHEDULERS = TOP["scheduler"]["anyOf"][0]["enum"][:-1]
BASE = {"trainable": "./train", "metric": "loss", "mode": "min", "num_samples": 2}

# Each mapping with fixed keys: where it is, its schema, and the least that it must hold.
MAPPINGS = [
    ([], SCHEMA, {}),
    (["budget"], TOP["budget"], {}),
    (["resources"], TOP["resources"], {}),
    (["checkpoint"], TOP["checkpoint"], {}),
    (["search"], TOP["search"]["anyOf"][1], {}),
    (["stop", "other"], DEFINED["bounds"], {"at_most": -100}),
    (["space", "x"], DEFINED["float"], {"type": "float", "low": 1, "high": 1}),
    (["space", "x"], DEFINED["int"], {"type": "int", "low": 1, "high": 1}),
    (["space", "x"], DEFINED["choice"], {"type": "choice", "values": [1]}),
    (["space", "x"], DEFINED["constant"], {"type": "constant", "value": 1}),
] + [(["scheduler"], DEFINED[name], {"type": name}) for name in SCHEDULERS]

# PyYAML follows YAML 1.1, in which 1e-6 is text. Editors follow 1.2.
yaml.SafeLoader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"-?\d+(\.\d*)?e[-+]?\d+$"), list("-0123456789")
)


def read(text):
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        file.write(text)
        file.flush()
        return subprocess.run([ECHO, file.name], capture_output=True, text=True)


def document_with(path, entries):
    document = inner = copy.deepcopy(BASE)
    if entries.keys() & {"processes", "nodes"}:
        document["command"] = document.pop("trainable")
    for key in path:
        inner = inner.setdefault(key, {})
    inner.update(entries)
    return document


def offered(document, lead):
    """The names that the reader's message lists after `lead`."""
    return set(re.findall("`(.+?)`", read(json.dumps(document)).stderr.split(lead)[1].splitlines()[0]))


def settings():
    for path, schema, least in MAPPINGS:
        for key, rule in schema["properties"].items():
            yield path, least, key, rule


class ReferenceTest(unittest.TestCase):
    def test_the_schema_is_what_the_table_gives(self):
        generated = json.loads(subprocess.run([GENERATOR], capture_output=True, check=True).stdout)
        self.assertEqual(SCHEMA, generated, "the committed schema is stale; run ./dev schema")

    def test_the_examples_load_and_fit_the_schema(self):
        examples = re.findall("```yaml\n(.*?)```", PAGE, re.DOTALL)
        self.assertGreaterEqual(len(examples), 5)
        files = [path for path in ROOT.glob("examples/*/*.yaml") if path.name != "head-job.yaml"]
        for text in examples + [path.read_text() for path in files]:
            with self.subTest(text):
                result = read(text)
                self.assertEqual((result.returncode, result.stderr), (0, ""))
                VALIDATOR.validate(yaml.safe_load(text))
                VALIDATOR.validate(yaml.safe_load(result.stdout))

    def test_the_schema_has_the_readers_keys(self):
        jsonschema.Draft7Validator.check_schema(SCHEMA)
        for path, _, least in MAPPINGS:
            with self.subTest(path):
                document = document_with(path, {**least, "qqqqqqqq": 1})
                # The reader lists the options of every scheduler at once.
                alike = [m for m in MAPPINGS if m[0] == path and (path == ["scheduler"] or m[2] == least)]
                keys = {key for _, schema, _ in alike for key in schema["properties"]}
                self.assertEqual(offered(document, "the keys here are"), keys)
                self.assertFalse(VALIDATOR.is_valid(document))

    def test_the_schema_has_the_readers_words(self):
        cases = [
            (path, least, key, rule["enum"][:-1]) for path, least, key, rule in settings() if "enum" in rule
        ]
        cases.append(([], {}, "search", TOP["search"]["anyOf"][0]["enum"][:-1]))
        cases.append(([], {}, "scheduler", SCHEDULERS))
        cases.append((["space", "x"], {}, "type", [m[2]["type"] for m in MAPPINGS if m[0] == ["space", "x"]]))
        for path, least, key, words in cases:
            with self.subTest(key):
                document = document_with(path, {**least, key: "qqqqqqqq"})
                self.assertEqual(offered(document, "it must be"), set(words))

    def test_the_schema_has_the_readers_defaults(self):
        for path, least, key, rule in settings():
            if "default" in rule:
                with self.subTest(key):
                    filled = yaml.safe_load(read(json.dumps(document_with(path, least))).stdout)
                    for step in path:
                        filled = filled[step]
                    self.assertEqual(filled[key], rule["default"])

    def test_both_agree_at_every_bound(self):
        for path, least, key, rule in settings():
            for bound in ("minimum", "exclusiveMinimum", "maximum"):
                for offset in (-1, -0.0001, 0, 0.0001, 1) if bound in rule else ():
                    document = document_with(path, {**least, key: rule[bound] + offset})
                    if key == "gpu" and rule[bound] + offset != int(rule[bound] + offset):
                        continue  # the schema does not say which fractions of GPUs are allowed
                    with self.subTest(document):
                        self.assertEqual(
                            read(json.dumps(document)).returncode == 0, VALIDATOR.is_valid(document)
                        )

    def test_the_page_names_every_key(self):
        for _, _, key, _ in settings():
            self.assertIn(f"`{key}`", PAGE)


if __name__ == "__main__":
    unittest.main()
