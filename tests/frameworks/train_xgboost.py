import argparse
import pathlib

import xgboost as xgb
from sklearn.datasets import make_classification

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float)
parser.add_argument("--out", type=pathlib.Path)
args = parser.parse_args()

features, labels = make_classification(100_000, n_features=100, n_informative=30, flip_y=0.3, random_state=0)
train = xgb.DMatrix(features[:90_000], labels[:90_000])
validation = xgb.DMatrix(features[90_000:], labels[90_000:])

newest = max(args.out.glob("model_*"), key=lambda path: path.stat().st_mtime, default=None)
booster = xgb.Booster(model_file=newest) if newest else None
booster = xgb.train(
    {"objective": "binary:logistic", "eta": args.lr, "max_depth": 8},
    train,
    num_boost_round=8 - (booster.num_boosted_rounds() if booster else 0),
    evals=[(validation, "validation")],
    xgb_model=booster,
    callbacks=[xgb.callback.TrainingCheckPoint(args.out, interval=1)],
)
booster.save_model(args.out / "final.json")
