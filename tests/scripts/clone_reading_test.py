"""The reading that shows whether a clone's script trains with its own `lr`, on texts that are never run."""

import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

from harness import main

sys.path.insert(0, str(Path(__file__).parents[2] / "trainable/python"))
from ratchet._clones import Question, doubt_about  # noqa: E402

COMMAND = "python3 train.py {args} --out {checkpoint_dir}"
START = """
import argparse, json, os, pickle, sys
from pathlib import Path
import numpy as np
import any_library
parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float)
parser.add_argument("--out", type=Path)
args = parser.parse_args()
path = args.out / "state"
resumed = path.exists()
saved = json.loads(path.read_text()) if resumed else {"epoch": 0, "w": 0.0}
w = saved["w"]
"""
LOOP = """
for epoch in range(saved["epoch"], 9):
    STEP
    w -= size * (w - 3)
    path.write_text(json.dumps({"epoch": epoch + 1, "w": w}))
    print(w)
"""
TORCH = """
import torch
from torch import nn
model = nn.Linear(3, 1)
opt = torch.optim.SGD(model.parameters(), lr=args.lr)
"""
TORCH_LOOP = """
for epoch in range(saved["epoch"], 9):
    loss = nn.functional.mse_loss(model(x), y)
    loss.backward()
    opt.step()
    torch.save({"model": model.state_dict(), "opt": opt.state_dict()}, path)
    print(loss.item())
"""
LOADS = "if resumed:\n    model.load_state_dict(saved['model'])\n    opt.load_state_dict(saved['opt'])\n"
SETS_RATE = "    for group in opt.param_groups:\n        group['lr'] = args.lr\n"
SHELL_LOOP = """
w=0; [ -f "$dir/w" ] && w=$(cat "$dir/w")
for n in $(seq $RATCHET_ITERATION 8); do
  w=$(awk "BEGIN { print $w - $size * ($w - 3) }")
  echo "$w" > "$dir/w"; ratchet report loss=$w size=$size
done
"""


class ReadingCase(unittest.TestCase):
    def doubt(self, command=COMMAND, **files):
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, ".".join(name.rsplit("_", 1))).resolve() for name in files]
            for path, text in zip(paths, files.values()):
                path.write_text(text)
            steps = [(command, Path(folder).resolve())]
            return doubt_about(Question("lr", {"lr": 0.5, "depth": 3}, steps, paths))

    def check(self, sources, is_kept, around=lambda source: source):
        for source in sources:
            with self.subTest(source):
                doubt = self.doubt(train_py=START + around(textwrap.dedent(source)))
                self.assertEqual(not doubt, is_kept, doubt)


def before_loop(source):
    return source + LOOP.replace("STEP", "pass")


def in_loop(source):
    return "size = saved.get('size', 0)" + LOOP.replace("STEP", source.replace("\n", "\n    "))


class PlainPython(ReadingCase):
    def test_a_script_that_restores_only_what_it_has_trained_is_kept(self):
        sources = [
            "size = args.lr",
            "size = min(1, max(args.lr / 2, 1e-5))",
            "size = args.lr / len(np.load('data'))",
            "size = saved.get('size')\nsize = args.lr",
            "saved['lr'] = args.lr\nsize = saved['lr']",
            "size = json.loads(os.environ['RATCHET_CONFIG'])['lr']",
            "size = {**saved, **vars(args)}['lr']",
            "(args.out / 'config').write_text(json.dumps(vars(args)))\nsize = args.lr",
            "def half(rate, by=2):\n    return rate / by\nsize = half(rate=args.lr)",
            "for name, value in vars(args).items():\n    saved[name] = value\nsize = saved['lr']",
            """
            class Fit:
                def __init__(self, rate):
                    self.rate, self.w = rate, 0
                def load(self):
                    self.w = np.load(path)
            fit = Fit(args.lr)
            resumed and fit.load()
            size = fit.rate
            """,
            """
            import signal
            def leave(*_):
                path.write_text(json.dumps([w, args.lr]))
                sys.exit(0)
            signal.signal(signal.SIGINT, leave)
            size = args.lr
            """,
        ]
        self.check(sources, True, before_loop)

    def test_a_load_over_anything_that_is_made_from_the_value_is_in_doubt(self):
        loads = [
            "size = saved['size']",
            "size = float(path.read_text())",
            "size = float(next(open(path)))",
            "fetch = path.read_bytes; size = pickle.loads(fetch())",
            "size = any_library.any_name()",
            "size = min(size, saved['size'])",
            "size = saved.get('size', size)",
            "size = saved['size'] or size",
            "size += saved['size'] - size",
            "epoch, size = map(float, open(path))",
            "size = saved.get('size', 1) if args.lr else saved.get('size', 2)",
            "globals().update(saved)",
            "exec(path.read_text())",
        ]
        makers = [
            "size = args.lr / 2",
            "size = 2; size *= args.lr",
            "size = np.load('base') * args.lr",
            "size = np.load('base')\nfor i in range(3): size[i] *= args.lr; print(i)",
            "size = 0\nfor _ in range(3): size += args.lr",
            "size = 1 if args.lr > 0.1 else 2",
            "size = 1\nif args.lr > 0.1: size = 2",
            "size = [1, 2][int(args.lr)]",
            "size = 0\nwhile size < args.lr: size += 0.1",
            "def pick():\n    if args.lr > 1: return 1\n    return 2\nsize = pick()",
        ]
        sources = [f"{makers[0]}\nif resumed: {load}" for load in loads]
        self.check(sources + [f"{maker}\nif resumed: {loads[0]}" for maker in makers], False, before_loop)

    def test_so_is_a_load_through_another_name(self):
        loads = [
            "cfg.update(saved)",
            "cfg |= saved",
            "cfg = cfg | saved",
            "cfg = {**cfg, **saved}",
            "\n    def end():\n        try: return\n        finally: cfg.update(saved)\n    end()",
            "other = cfg; other['size'] = saved['size']",
            "fill = cfg.update; fill(saved)",
            "[cfg.__setitem__(name, saved[name]) for name in saved]",
            "\n    for name, value in saved.items(): cfg[name] = value",
            "\n    for own, old in zip([cfg], saved['all']): own.update(old)",
            "\n    def fill(target): target['size'] = saved['size']\n    fill(cfg)",
            "any_library.fill(cfg, path)",
        ]
        sources = [f"cfg = {{'size': args.lr}}\nif resumed: {load}\nsize = cfg['size']" for load in loads]
        self.check(sources, False, before_loop)

    def test_so_is_a_member_that_only_some_attempts_have(self):
        restored = "old = {}\nif resumed: old['size'] = saved['size']\n"
        sources = [
            restored + "size = old.get('size', args.lr)",
            restored + "def first(size=args.lr): return size\nsize = first(**old)",
            "saved.update({name: value for name, value in vars(args).items() if value})\nsize = saved['lr']",
            "class Fit: size = args.lr\nfit = Fit()\nif resumed: fit.size = saved['size']\nsize = fit.size",
        ]
        self.check(sources, False, before_loop)

    def test_a_write_to_a_deep_copy_does_not_mend_the_original(self):
        start = "import copy\ncfg = {'sgd': saved if resumed else {'lr': args.lr}}\n"
        writes = "new['sgd']['lr'] = args.lr\nsize = cfg['sgd']['lr']"
        self.check([start + "new = copy.deepcopy(cfg)\n" + writes], False, before_loop)

    def test_no_way_through_a_script_is_left_unread(self):
        starts = [
            "def cycle():\n    while True: yield 1\ndata = cycle()\nis_late = resumed",
            "def can_resume():\n    if resumed: return True\nis_late = can_resume()",
        ]
        for size, is_kept in (("args.lr", True), ("saved['size']", False)):
            sources = [f"print(args)\n{start}\nsize = {size} if is_late else args.lr" for start in starts]
            self.check(sources, is_kept, before_loop)

    def test_so_is_a_file_that_may_still_be_the_parents(self):
        writes = [
            "if not resumed: np.save(file, args.lr)",
            "if not resumed:\n    for row in range(3): open(file, 'w').write(str(args.lr))",
            "def ensure():\n    if resumed: return\n    np.save(file, args.lr)\nensure()",
            "resumed or np.save(file, args.lr)",
            "is_new = True\nif resumed: is_new = False\nif is_new: np.save(file, args.lr)",
            "try: np.load(file)\nexcept OSError: np.save(file, args.lr)",
            "print(args.lr, file=open(file, 'a'))",
            "open(file, 'x').write(str(args.lr))",
            "if resumed: old = float(file.read_text()); print(old)\nfile.write_text(str(args.lr))",
        ]
        self.check(
            [f"file = args.out / 'size'\n{text}\nsize = np.load(file)" for text in writes], False, before_loop
        )

    def test_what_a_loop_works_into_restored_state_is_training(self):
        steps = [
            "size = args.lr * 0.9**epoch",
            "size = 0.9 * size + args.lr * w",
            "if epoch % 4 == 0: w += args.lr",
            "for batch in np.load('data'): w = w - args.lr * batch",
            "w = [one - args.lr * one for one in w]",
            "for i in range(3): w[i] -= args.lr",
            "w -= args.lr\nif w < size: size = w",
        ]
        self.check(steps, True, in_loop)

    def test_what_a_loop_does_only_in_some_steps_is_not(self):
        steps = [
            "if epoch == 0: size = args.lr",
            "if epoch == 0: size += args.lr",
            "size += args.lr if epoch < 2 else 0",
            "size += (epoch < 2) * args.lr",
            "if epoch < 3 and epoch % 2 == 0: size += args.lr",
            "while size < args.lr: size += 0.1",
            "gain = 0\nif epoch < 2: gain = args.lr\nsize += gain",
            "if epoch % 3 == 0: size = args.lr * 0.5**epoch",
            "size = saved.setdefault('size', args.lr)",
            "size = size or args.lr",
            "size = args.lr\nif resumed: size = saved['size']",
        ]
        self.check(steps, False, in_loop)

    def test_a_fold_that_restores_its_value_is_in_doubt(self):
        start = "size = np.load('base')\nfor i in range(3): size *= args.lr\nif resumed: size = saved['size']"
        self.check(
            [start], False, lambda text: "for fold in range(3):\n" + textwrap.indent(before_loop(text), " ")
        )

    def test_so_is_a_training_that_goes_on_without_it(self):
        train = "def train(size, w):" + textwrap.indent(LOOP.replace("STEP", "print(f'{args.lr}')"), "    ")
        self.check([train + "if resumed: train(args.lr, w)\nelse: train(args.lr, w)"], True)
        sources = [
            train + "if resumed: train(saved['size'], w)\nelse: train(args.lr, 0)",
            train + "if resumed: train(0.1, w); sys.exit()\ntrain(args.lr, 0)",
            "import xgboost\nsize = np.load(path) if resumed else xgboost.train({'eta': args.lr})"
            + before_loop(""),
            "size = saved['size']\nfor _ in range(saved['epoch'], 2): size += args.lr"
            + before_loop("").replace('"w": w', '"size": size'),
        ]
        self.check(sources, False)

    def test_whatever_is_not_understood_is_in_doubt(self):
        sources = [
            "size = any_library.Schedule(args.lr).first()",
            "any_library.options.rate = size = args.lr",
            "part = any_library.Part(); all = any_library.Fit(part); part.rate = args.lr; all.load(path)",
            "saved['part']['rate'] = args.lr; any_library.restore(saved)",
            "import random; random.seed(args.lr)",
            "size = args.lr\nif size > 1: any_library.freeze()",
            "import subprocess; subprocess.run(['train'])",
            "import functools\n@functools.cache\ndef f(): pass",
            "async def f(): pass",
            "class Options:\n    def __getattr__(self, name): return saved[name]",
            "def f(n): return f(n - 1) if n else args.lr\nsize = f(saved['n'])",
            "any_library.fit(lambda: args.lr)",
            "size = (",
        ]
        self.check(sources, False, before_loop)

    def test_it_follows_a_main_function_wherever_that_is_called(self):
        for call in ("main(w)", "sys.exit(main(w))", "raise SystemExit(main(w))"):
            for size, is_kept in (("args.lr", True), ("saved.get('size', args.lr)", False)):
                self.check(
                    [f"def main(w):\n{textwrap.indent(before_loop('size = ' + size), ' ')}{call}"], is_kept
                )

    def test_it_follows_the_projects_modules(self):
        script = before_loop(START + "from options import first\nsize = first(args, saved)")
        self.assertFalse(self.doubt(train_py=script, options_py="def first(args, saved): return args.lr"))
        lossy = "def first(args, saved): return saved.get('lr', args.lr)"
        self.assertTrue(self.doubt(train_py=script, options_py=lossy))


class Commands(ReadingCase):
    def test_the_value_is_found_however_it_is_passed(self):
        parser = "parser = argparse.ArgumentParser()\n{}\nsize = parser.parse_args().rate"
        ways = {
            "python3 train.py {checkpoint_dir} {lr}": "size = float(sys.argv[2])",
            "python3 -u train.py -r {lr} 2>&1 | tee log": parser.format(
                "parser.add_argument('-r', '--rate')"
            ),
            "python3 -m train --ra={lr}": parser.format("parser.add_argument('--rate')"),
            "cd . && ./train.py {lr}": parser.format("parser.add_argument('rate')"),
            "RATE={lr} python3 train.py": "size = float(os.getenv('RATE', 1))",
            "export RATE={lr}\npython3 train.py": "size = float(os.environ['RATE'])",
            "sh start.sh {lr}": "size = float(sys.argv[1])",
        }
        start = "import argparse, json, os, sys\nsaved = json.load(open('state'))\nw = saved['w']\n"
        for command, takes in ways.items():
            for load in ("", "\nif w: size = saved['size']"):
                with self.subTest(command + load):
                    script = before_loop(start + takes + load)
                    doubt = self.doubt(command, train_py=script, start_sh='r=$1\nexec python3 train.py "$r"')
                    self.assertIn("restored value", doubt) if load else self.assertEqual(doubt, "")

    def test_a_command_that_may_pass_another_value_is_in_doubt(self):
        script = before_loop(START + "size = args.lr")
        for command in (
            "if [ -f state ]; then python3 train.py; else python3 train.py {args}; fi",
            "[ -f state ] || python3 train.py {args}",
            "if [ -f state ]; then exec python3 train.py; fi; python3 train.py {args}",
            "python3 train.py {args} $(cat options)",
            "more=$(cat options); python3 train.py {args} $more",
            "read old < rate; same=$old; python3 train.py {args} --out=$same",
            "RATE={lr} python3 train.py",
            "python3 train.py --rate {lr}",
            "echo {lr} >> rates; python3 train.py",
        ):
            with self.subTest(command):
                self.assertTrue(self.doubt(command, train_py=script))

    def test_a_value_that_an_unknown_parser_may_take_is_in_doubt(self):
        script = "import any_library, json, sys\nprint(sys.argv)\nsize, w, saved = any_library.options()"
        self.assertIn("cannot see", self.doubt(train_py=before_loop(script)))

    def test_a_shell_script(self):
        def doubt(start):
            return self.doubt("sh train.sh {lr} {checkpoint_dir}", train_sh=f'dir="$2"\n{start}{SHELL_LOOP}')

        self.assertEqual([doubt("size=$1"), doubt('size=$(echo "$1 / 2" | bc -l)')], ["", ""])
        for start in (
            'size=$1; [ -f "$dir/size" ] && size=$(cat "$dir/size")',
            'size=$1; read -r size < "$dir/size" || true',
            'size=$1; . "$dir/state"',
            'size=$(cat "$dir/size"); for n in $(seq $RATCHET_ITERATION 1); do size=$((size + $1)); done',
            'size=$(cat "$dir/size"); while [ $size -lt $1 ]; do size=$((size + 1)); done',
            'old=$(cat "$dir/size"); size=$(echo "$old + ($RATCHET_ITERATION == 0) * $1" | bc)',
            'size=$1; [ -f "$dir/state" ] && export $(cat "$dir/state")',
            'size=$1; [ -f "$dir/size" ] && a=1 size=$(cat "$dir/size")',
            'size=$1; case $RATCHET_ITERATION in 0) ;; *) size=$(cat "$dir/size");; esac',
            'for n in 1; do echo $1; done >> "$dir/sizes"; size=$(head -1 "$dir/sizes")',
            'old=$(cat "$dir/size"); size=${old:-$1}',
            'size=$(cat "$dir/size" || echo $1)',
            '[ -f "$dir/size" ] || echo $1 > "$dir/size"; size=$(cat "$dir/size")',
            '[ "$1" = 1 ] && size=1; [ -f "$dir/size" ] && size=$(cat "$dir/size")',
            'if [ "$1" = 1 ]; then size=1; fi; [ -f "$dir/size" ] && size=$(cat "$dir/size")',
        ):
            with self.subTest(start):
                self.assertTrue(doubt(start))


class Frameworks(ReadingCase):
    def test_an_optimiser_keeps_an_option_that_is_set_again_after_every_load(self):
        step = "plan = torch.optim.lr_scheduler.StepLR(opt, 5)\n"
        sources = [
            "if resumed: model.load_state_dict(saved['model'])",
            LOADS + SETS_RATE,
            LOADS + SETS_RATE + "torch.amp.GradScaler().step(opt)",
            LOADS + SETS_RATE + "if any_library.is_best(): torch.save(opt.state_dict(), 'best')",
            "print(args.lr, file=open('log', 'a')); saved = torch.load(path)\n" + LOADS + SETS_RATE,
            LOADS + "    opt.param_groups[0].update(lr=args.lr)",
            step + LOADS + SETS_RATE + "    plan.load_state_dict(saved['plan'])\nplan.step()",
            "opt.load_state_dict({**saved['opt'], 'param_groups': opt.state_dict()['param_groups']})",
        ]
        self.check(sources, True, lambda source: TORCH + source + TORCH_LOOP)

    def test_otherwise_it_is_in_doubt(self):
        groups = "opt = torch.optim.SGD([{'params': a}, {'params': b}], lr=args.lr)\n"
        sources = [
            LOADS,
            "if True:\n" + SETS_RATE + LOADS,
            "plan = torch.optim.lr_scheduler.StepLR(opt, 5)\nopt.param_groups[0]['lr'] = plan.get_last_lr()",
            "opt = torch.optim.SGD(groups_of(model), lr=args.lr)\n"
            + LOADS
            + "opt.param_groups[0]['lr'] = args.lr",
            LOADS + SETS_RATE + SETS_RATE.replace("args.lr", "group['initial_lr']"),
            "opt = torch.optim.SGD(w)\nif args.lr: torch.optim.lr_scheduler.StepLR(opt, 5)\n" + LOADS,
            "more = {}\nif args.lr: more.update(nesterov=True)\nopt = torch.optim.SGD(w, **more)\n" + LOADS,
            "for name, part in zip(saved, [model, opt]): part.load_state_dict(saved[name])",
            LOADS + SETS_RATE.replace("opt.param_groups", "opt.state_dict()['param_groups']"),
            "groups = opt.param_groups\n" + LOADS + SETS_RATE.replace("opt.param_groups", "groups"),
            LOADS + SETS_RATE + "torch.optim.lr_scheduler.StepLR(opt, 5).step(3)",
            "opt = torch.optim.Rprop(w, lr=args.lr)\n" + LOADS + SETS_RATE,
            LOADS + "if saved['epoch'] < 2:\n" + SETS_RATE,
            groups + LOADS + "    opt.param_groups[0]['lr'] = args.lr",
            "opt = torch.optim.SGD(w, lr=args.lr, dampening=1 - args.lr)\n" + LOADS + SETS_RATE,
            "plan = torch.optim.lr_scheduler.OneCycleLR(opt, 1)\n" + LOADS + SETS_RATE,
            LOADS + SETS_RATE + "plan = torch.optim.lr_scheduler.LambdaLR(opt, f, last_epoch=3)",
            "cut = torch.optim.lr_scheduler.StepLR(opt, 5, args.lr)\ncut.load_state_dict(saved)\ncut.step()",
        ]
        self.check(sources, False, lambda source: TORCH + source + TORCH_LOOP)

    def test_a_modules_weights_replace_only_its_tensors(self):
        def around(line):
            net = f"class Net(nn.Module):\n    def __init__(self, p):\n        super().__init__(); {line}\n"
            net += "    def forward(self, x): return self.part(x)\nmodel = Net(args.lr).to(device)\n"
            return TORCH + net + "if resumed: model.load_state_dict(saved['model'])" + TORCH_LOOP

        self.check(
            ["self.part = nn.Sequential(nn.Dropout(p), nn.Linear(3, 1))", "self.p, self.part = p, nn.ReLU()"],
            True,
            around,
        )
        lines = [
            "self.register_buffer('p', torch.tensor(p))",
            "self.register_buffer('p', torch.zeros(1)); self.p = torch.tensor(p)",
            "self.p = nn.Parameter(torch.tensor(p))",
            "self.part = nn.PReLU(init=p)",
            "self.part = nn.Linear(3, 1); self.part.weight.data *= p",
            "self.part = nn.BCEWithLogitsLoss(pos_weight=torch.tensor(p))",
        ]
        self.check(lines, False, around)

    def test_a_trainer_keeps_the_options_of_its_optimiser_only_with_the_callback(self):
        folder = Path(__file__).parents[1] / "frameworks"
        for script, is_kept in (
            ("callback_lightning", True),
            ("callback_trainer", True),
            ("train_lightning", False),
            ("train_trainer", False),
            ("train_keras", False),
            ("train_xgboost", True),
        ):
            with self.subTest(script):
                doubt = self.doubt(
                    "python3 train.py --lr {lr}", train_py=(folder / f"{script}.py").read_text()
                )
                self.assertEqual(not doubt, is_kept, doubt)
        script = (
            (folder / "callback_lightning.py")
            .read_text()
            .replace("ratchet.lightning.resume_from()", "'last'")
        )
        self.assertIn("resume_from", self.doubt("python3 train.py --lr {lr}", train_py=script))


if __name__ == "__main__":
    main()
