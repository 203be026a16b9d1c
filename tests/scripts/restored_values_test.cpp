#include "script/restored_values.hpp"

#include <sstream>

#include <fmt/format.h>

#include "support/catch.hpp"

namespace ratchet::script {
namespace {

/// The parameters that a clone of this code might lose.
std::string doubted(const std::string& source) {
  Lines lines;
  std::istringstream stream(source);
  for (std::string line; std::getline(stream, line);) {
    if (!line.empty()) lines.push_back(line);
  }
  std::vector<std::string> names;
  for (const char* name : {"dropout", "gamma", "lr", "sgd.momentum"}) {
    if (!after_restore(lines, name).doubt.empty()) names.emplace_back(name);
  }
  return fmt::format("{}", fmt::join(names, " "));
}

const std::string kAll = "dropout gamma lr sgd.momentum";
const std::string kModel = "model = Net(args.dropout)\n";
const std::string kOptimiser = kModel + "opt = SGD(model.parameters(), lr=args.lr)\n";
const std::string kLoads = R"(
if exists(path):
    saved = torch.load(path)
    model.load_state_dict(saved['model'])
    opt.load_state_dict(saved['opt'])
)";
const std::string kSetsRate = "    for group in opt.param_groups:\n        group['lr'] = args.lr\n";
const std::string kLoadsSchedule = "    plan.load_state_dict(saved['plan'])\n";

TEST_CASE("whatever is made from a parameter and then loaded over is found") {
  const std::string source = GENERATE(
      as<std::string>(), kOptimiser + kLoads,
      kModel + "scaled = args.lr * 4\nopt = Adam(model.parameters(), scaled)" + kLoads,
      kModel + "def build(size):\n    return Lion(model.parameters(), size / 8)\nopt = build(args.lr)" +
          kLoads,
      "def resume(o, file):\n    o.load_state_dict(torch.load(file))\nfirst = SGD(w, args.lr)\nresume(first, "
      "p)",
      "state = json.loads(file.read_text()) if file.exists() else {'step': round(config['lr'] * 3, 2)}",
      "state = {}\nstate['size'] = args.lr / 2\nif resumed: state.update(pickle.load(gzip.open(file)))",
      "size = args.lr / 2\nsaved = json.load(file)\nsize = saved['size']",
      "size = 2\nsize *= args.lr\nsize = np.load(file)['size']",
      "opt = build(args.opt, args.lr)\nopt.load_state_dict(torch.load(file)['opt'])",
      "saved = json.load(file)\nfit = Fit(lr=args.lr)\nfit = Fit(lr=saved['rate'])",
      "size = args.lr / 2\nsize = float(file.read_text().strip())",
      "sizes = [args.lr]\nsizes.extend(json.load(file))",
      "sizes = np.full(3, args.lr)\nsaved = np.load(file)\nnp.copyto(sizes, saved['sizes'])",
      "ini = ConfigParser({'size': args.lr})\nini.read(file)",
      "if not file.exists():\n    np.save(file, args.lr * ramp)\nsizes = np.load(file)",
      "subprocess.run(['train', str(args.lr), folder])",
      "size = args.lr\nwith open(path) as lines:\n    start, size = map(float, lines)",
      "size = args.lr\nlines = path.open()\nsize = float(next(lines))",
      "size = min(args.lr, json.load(file)['size'])",
      "class Fit:\n    def __init__(self):\n        self.size = settings.lr\nfit = Fit()\nfit = "
      "pickle.load(file)",
      "size = args.lr / 2\nif resumed:\n    epoch, size = json.load(file)",
      "saved = json.load(file)\nsize = saved.get('size', args.lr / 2)",
      "saved = json.load(file)\nfor epoch in range(9):\n    w -= saved.setdefault('a', args.lr * 2)\n"
      "    size = saved.setdefault('size', args.lr / 2)",
      "size = json.load(file)\nfor epoch in range(9):\n    if epoch == 0:\n        size = args.lr / 2",
      "def start():\n    if resumed: return joblib.load(file)\n    return Regressor(eta0=args.lr)",
      "class Fit:\n    def __init__(self, rate):\n        self.size = rate / 2\n"
      "    def go_on(self):\n        self.size = np.load(file)\nFit(args.lr)",
      "args = pickle.load(file)['args']\nfor epoch in range(9):\n    w = w - args.lr",
      "python3 train.py {lr}\nsize = float(sys.argv[1]) / 2\nsize = float(open(file).read())",
      "python3 train.py -r {lr}\nadd_argument('-r', '--rate', type=float)\nsize = args.rate\nsize = "
      "np.load(f)",
      "sh train.sh {lr}\nsize=$1\n[ -f \"$dir/size\" ] && size=$(cat \"$dir/size\")",
      "import keras\nmodel.compile(Adam(args.lr))\nmodel.load_weights(path)",
      "import lightning\nreturn Adam(self.parameters(), self.hparams.lr)\ntrainer.fit(net, ckpt_path='last')",
      "import transformers\nTrainingArguments(learning_rate=args.lr)\nt.train(resume_from_checkpoint=last)");
  CAPTURE(source);
  CHECK(doubted(source) == "lr");
}

TEST_CASE("a restore over the whole config, or over any name, puts every parameter in doubt") {
  const std::string parses = "args = parser.parse_args()\n";
  CHECK(doubted(parses + "trainer = pickle.load(file) if resumed else Trainer(args)") == kAll);
  CHECK(doubted(parses + "agent = Agent(vars(args))\nagent = pickle.loads(file.read_bytes())") == kAll);
  CHECK(doubted(parses + "config = vars(args).copy()\nconfig.update(json.load(file)['config'])") == kAll);
  CHECK(doubted(parses + "size = args.lr / 2\nstart = args.start\nstart = json.load(file)").empty());
  const std::string source = GENERATE(as<std::string>(), "globals().update(json.load(file))",
                                      "[ -f state ] && . \"$dir/state\"", "self.__dict__.update(load(file))");
  CAPTURE(source);
  CHECK(doubted(source) == kAll);
}

TEST_CASE("an option is kept only if it is set again after every load") {
  CHECK(doubted(kOptimiser + kLoads + kSetsRate).empty());
  CHECK(doubted(kOptimiser + kLoads + "    opt.param_groups[0].update(lr=args.lr)").empty());
  CHECK(
      doubted(kOptimiser + "opt.load_state_dict({**saved, 'param_groups': opt.state_dict()['param_groups']})")
          .empty());
  CHECK(doubted(kOptimiser + kLoads + "def cut(lr):\n" + kSetsRate) == "lr");
  CHECK(doubted(kOptimiser + "if resumed:\n    saved = torch.load(path)\n" + kSetsRate +
                "    opt.load_state_dict(saved)") == "lr");
  CHECK(doubted("opt = SGD([{'params': a}, {'params': b}], "
                "lr=args.lr)\nopt.load_state_dict(saved)\nopt.param_groups[0]['lr'] = args.lr") == "lr");
  CHECK(doubted(kOptimiser + "opt_d = Adam(w, lr=args.lr)" + kLoads + kSetsRate +
                "    opt_d.load_state_dict(saved)") == "lr");
  CHECK(doubted(kOptimiser + kLoads + "if epoch < 2:\n" + kSetsRate) == "lr");
  CHECK(doubted(kOptimiser + "opt.param_groups[0]['lr'] = args.lr" + kLoads) == "lr");
  CHECK(doubted(kOptimiser + kLoads + "    opt.param_groups[0]['lr'] = saved['lr']") == "lr");
  CHECK(doubted(kOptimiser + kLoads + "    for g in opt.param_groups: g['lr'] *= 0.1") == "lr");
  CHECK(doubted(kModel + "opt = SGD(model.parameters(), lr=args.lr, dampening=1 - args.momentum)" + kLoads +
                kSetsRate) == "sgd.momentum");
}

TEST_CASE("a restored scheduler has its old options") {
  const std::string restore = kLoads + kSetsRate + kLoadsSchedule;
  CHECK(doubted(kOptimiser + "plan = StepLR(opt, 5)" + restore).empty());
  CHECK(doubted(kOptimiser + "cut = 1 - args.gamma\nplan = StepLR(opt, 5, cut)" + restore) == "gamma");
  CHECK(doubted(kOptimiser + "plan = OneCycleLR(opt, args.lr * 10)" + restore) == "lr");
  CHECK(doubted(kOptimiser + "plan = LambdaLR(opt, warm_up)" + restore) == "lr");
}

TEST_CASE("a script that restores only what it has trained is left alone") {
  const std::string source = GENERATE(
      as<std::string>(), kOptimiser + "model.load_state_dict(torch.load(path))",
      "done, w = json.loads(saved.read_text()) if saved.exists() else (0, 0.0)\n"
      "for epoch in range(done, 7):\n    w -= args.lr * w\n    better = w - args.lr\n    w = better",
      "python3 train.py {lr} {checkpoint_dir}\nrate, file = float(sys.argv[1]), Path(sys.argv[2])\n"
      "state = json.loads(file.read_text()) if file.exists() else {'x': 0}\n"
      "while state['x'] < 9:\n    state['x'] = state['x'] + rate",
      "state = {'w': 0, 'lr': args.lr}\nif resumed:\n    state = json.load(file)\nstate['lr'] = "
      "args.lr\nstep(state['lr'])",
      "cfg = yaml.safe_load(file)\nif args.lr is not None:\n    cfg['lr'] = args.lr\nstep(cfg['lr'])",
      "if resumed:\n    model = joblib.load(path)\n    model.set_params(gamma=args.gamma)\nelse:\n    model "
      "= SVC(gamma=args.gamma)",
      "def save(w, lr):\n    state = {'w': w, 'lr': lr}\ndef load():\n    state = json.load(file)",
      "class Fit:\n    def __init__(self, lr):\n        self.lr = lr\n    def load(self):\n        self.w = "
      "np.load(file)\nfit = Fit(args.lr)\nfit.load()",
      "images = np.load('images')\nloader = DataLoader(images, batch_size=args.gamma)",
      "import xgboost\nbooster = xgboost.train({'eta': args.lr}, data, xgb_model=last)",
      "import lightning\nloss = dropout(x, args.dropout)\ntrainer.fit(Net(), ckpt_path='last')");
  CAPTURE(source);
  CHECK(doubted(source).empty());
}

TEST_CASE("weights hold a setting if the model has buffers") {
  CHECK(
      doubted(
          "model = Net(Loss(torch.tensor(args.gamma)))\nmodel.train()\nmodel.load_state_dict(load(path))") ==
      "gamma");
  CHECK(doubted(kOptimiser + "self.register_buffer('p', p)\nmodel.load_state_dict(torch.load(path))") ==
        "dropout");
}

}  // namespace
}  // namespace ratchet::script
