"""What `ratchet.tune` takes for the same code, and for other code."""

import shutil

from harness import main
from python_case import PythonCase

SCRIPT = """
import argparse, dataclasses, enum, pathlib, typing
import helper
from helper import sweep
args = argparse.Namespace(scale=2, samples=2)
TABLE = {"shift": 1, "workers": 1}
NAMES = {"a", "b", "c", "d", "e"}
HERE = pathlib.Path(__file__).parent
DATA = bytearray(b"data")

class Kind(enum.Enum):
    ONE = 1

@dataclasses.dataclass
class Model(typing.Generic[typing.TypeVar("T")]):
    weight: float = 0.5
    kind: Kind = Kind.ONE

    def loss(self, x):
        return self.weight * x

def make(offset):
    def train(config, power=1):
        class Inner:
            pass
        note("trial")
        open("model.yaml").close()
        total = Model().loss(config["x"]) * args.scale + TABLE["shift"] + len(NAMES) + len(DATA)
        return total + offset + helper.extra() + HERE.exists() + sweep + (lambda: "a" in {"a", "b", "c"})()
    return train

settings = dict(num_samples=args.samples, workers=TABLE["workers"], **eval(sys.argv[1]))
results = ratchet.tune(make(3), **GRID, **settings)
"""


class Revisions(PythonCase):
    def setUp(self):
        super().setUp()
        self.save("helper.py", "sweep = 0\ndef extra():\n    from deep import down\n    return down.VALUE")
        self.save("deep/down.py", "VALUE = 1")
        self.save("model.yaml", "layers: 1")
        self.script(SCRIPT, "{}", env={"PYTHONHASHSEED": "1"})

    def refusal(self, text):
        return self.script(text, "{}", expect=1).err.partition("ratchet.RevisionError: ")[2]

    def test_the_same_code_resumes_with_other_settings_in_another_place(self):
        self.project = shutil.move(self.project, self.root / "moved")
        edited = "\n# A remark.\nunused = time.time()\n" + SCRIPT.replace("samples=2", "samples=3")
        edited = edited.replace('"workers": 1', '"workers": 2').replace('"trial")', '\n"trial")  # a remark')
        self.script(edited, "{'checkpoint': {'saved': 'before'}}", env={"PYTHONHASHSEED": "2"})
        self.assertEqual([trial["revision"] for trial in self.status()["trials"]], [0] * 3)
        self.assertEqual(self.ledger(), ["trial"] * 3)

    def test_each_edit_is_refused_and_named(self):
        edits = [
            ("total + offset", "total - offset", "`train`"),
            ("make(3)", "make(4)", "`offset`"),
            ("power=1", "power=2", "`train`"),
            ("scale=2", "scale=3", "`args`"),
            ('"shift": 1', '"shift": 2', "`TABLE`"),
            ('"e"}', '"f"}', "`NAMES`"),
            ('b"data"', 'b"date"', "`DATA`"),
            ("self.weight * x", "self.weight / x", "`Model`"),
            ("= 0.5", "= 0.25", "`Model`"),
            ("ONE = 1", "ONE = 2", "`Model`"),
        ]
        for old, new, name in edits:
            with self.subTest(new):
                self.assertIn(name, self.refusal(SCRIPT.replace(old, new)))
        for file, text in (("deep/down.py", "VALUE = 2"), ("model.yaml", "layers: 2")):
            before = (self.project / file).read_text()
            self.save(file, text)
            self.assertIn(f"it differs in {file}\n", self.refusal(SCRIPT))
            self.save(file, before)
        self.assertEqual(self.ledger(), ["trial"] * 2)
        self.assert_nothing_is_left()

    def test_the_exception_names_choices_that_work(self):
        edited = SCRIPT.replace("make(3)", "make(4)").replace("samples=2", "samples=3")
        refusal = self.refusal(edited)
        for choice in ('on_change="keep"', 'on_change="relearn"', "fresh=True"):
            self.assertIn(choice, refusal)
        self.script(edited, "dict(on_change='relearn')")
        self.assertEqual((self.best()["trial"], self.best()["revision"]), (2, 1))
        self.script(SCRIPT, "dict(on_change='keep')")
        self.script(edited, "dict(fresh=True)")
        self.assertEqual([trial["revision"] for trial in self.status()["trials"]], [0] * 3)

    def test_a_script_that_is_edited_while_it_runs_does_not_pass_for_the_new_text(self):
        edit = "text = open(__file__).read(); open(__file__, 'w').write(text.replace('total +', 'total -'))\n"
        self.script(SCRIPT.replace("results = ", edit + "results = "), "dict(fresh=True)")
        self.assertIn("`train`", self.refusal(SCRIPT.replace("total +", "total -")))


if __name__ == "__main__":
    main()
