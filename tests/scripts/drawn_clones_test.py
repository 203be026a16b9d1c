"""Draws scripts from ways to make, keep and restore a setting, runs them, and compares with their reading.

A clone is right if its step size does not depend on its parent's `lr`. No wrong one may pass the reading.
"""

import contextlib
import io
import random
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path
from unittest import mock

from harness import main

sys.path.insert(0, str(Path(__file__).parents[2] / "trainable/python"))
from ratchet._clones import Question, doubt_about  # noqa: E402

SCRIPT = """
import copy, json, sys
from pathlib import Path
lr, path, note = float(sys.argv[1]), Path(sys.argv[2], "state"), Path(sys.argv[2], "note")
resumed = path.exists()
class Box:
    size = 1
    def put(self, size): self.size = size
def fill(target, source): target["size"] = source["size"]
size, cfg, box, sizes = 1, {{"size": 1}}, Box(), [1]
other = {other}
saved = json.loads(path.read_text()) if resumed else {{"epoch": 0, "size": 1, "cfg": {{"size": 1}}}}
start = saved["epoch"]
{before}
for epoch in range(start, start + 2):
{inside}
    print({used})
    path.write_text(json.dumps({{"epoch": epoch + 1, "size": {kept}, "cfg": cfg}}))
"""
PLACES = ["size", "cfg['size']", "other['size']", "box.size", "sizes[0]", "sizes[-1]", "saved['size']"]
PLACES += ["saved['cfg']['size']"]
VALUES = [
    "lr",
    "lr",
    "lr / 2",
    "1 + (lr > 2.5)",
    "(3 if lr > 2.5 else 4)",
    "1",
    "{p}",
    "{p}",
    "min({p}, {q})",
]
VALUES += ["({p} if resumed else lr)", "saved.get('size', lr)", "max(sizes)", "float(note.read_text() or 1)"]
STATEMENTS = 6 * ["{p} = {v}"] + [
    "cfg.update(saved['cfg'])",
    "cfg = {{**cfg, **saved['cfg']}}",
    "cfg = saved['cfg']",
    "other = dict(cfg)",
    "cfg = copy.deepcopy(other)",
    "saved['cfg'] = other",
    "fill(other, saved)",
    "fill(saved, cfg)",
    "box.put({v})",
    "setattr(box, 'size', {v})",
    "vars(box).update(cfg)",
    "sizes.append({v})",
    "sizes = [one for one in sizes]",
    "sizes = sizes + [{v}]",
    "size, box.size = {v}, size",
    "note.write_text(str({v}))",
    "for name in cfg: cfg[name] = {v}",
    "for name, value in other.items(): saved[name] = value",
    "for part in (cfg, saved): part['size'] = {v}",
]
CONDITIONS = ["resumed", "not resumed", "start == 0", "start > 0"]


def draw(seed):
    choose = random.Random(seed).choice
    places = [choose(PLACES), choose(PLACES), choose(["saved['size']", "saved['cfg']['size']"])]

    def block(counts, conditions):
        lines = ["pass"]
        for _ in range(choose(counts)):
            value = choose(VALUES).format(p=choose(places), q=choose(places))
            line = choose(STATEMENTS).format(p=choose(places), v=value)
            lines.append(choose([line, f"if {choose(conditions)}:\n    {line}"]))
        return "\n".join(lines)

    return SCRIPT.format(
        other=choose(["cfg", "dict(cfg)"]),
        before=block([2, 3, 4, 5], CONDITIONS),
        inside=textwrap.indent(block([0, 1, 2], [*CONDITIONS, "epoch == 0", "epoch % 3 == 0"]), "    "),
        used=choose(places),
        kept=choose(places),
    )


def printed_by_clone(code, folder, parent_lr, own_lr=5):
    (folder / "state").unlink(missing_ok=True)
    (folder / "note").write_text("")
    for lr in (parent_lr, own_lr):
        with mock.patch("sys.argv", ["", lr, folder]), contextlib.redirect_stdout(io.StringIO()) as out:
            exec(code, {})
    return out.getvalue()


class DrawnClones(unittest.TestCase):
    def test_no_wrong_clone_passes_and_many_right_ones_do(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory(dir="/dev/shm")))
        file = folder / "train.py"
        question = Question("lr", {"lr": 5}, [("python3 train.py {lr} {checkpoint_dir}", folder)], [file])
        right, wrong = [], []
        for seed in range(1000):
            file.write_text(source := draw(seed))
            code = compile(source, "train.py", "exec")
            is_right = len({printed_by_clone(code, folder, parent_lr) for parent_lr in (0.5, 3)}) == 1
            passes = not doubt_about(question)
            if not is_right or printed_by_clone(code, folder, 3) != printed_by_clone(code, folder, 3, 0.5):
                (right if is_right else wrong).append(passes)
            self.assertTrue(is_right or not passes, f"seed {seed}:{source}")
        self.assertGreater(len(wrong), 50)
        self.assertGreater(sum(right), len(right) / 3)


if __name__ == "__main__":
    main()
