"""Has all that makes an exact resume hard: shuffling, noise in the data, dropout and a plateau scheduler."""

import argparse
import json
import random

import pytorch_lightning as L
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

import ratchet.lightning

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.01)
for variant in "steps twice forgets ranks version accumulates stops best seldom rate".split():
    parser.add_argument(f"--{variant}", action="store_true")
args = parser.parse_args()
record = []


class Noisy(Dataset):
    def __len__(self):
        return 64

    def __getitem__(self, index):
        return torch.tensor([index / 64 + random.gauss(0, 0.1)]), torch.tensor([index / 32])


class Line(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(1, 8), nn.Dropout(0.2), nn.Linear(8, 1))

    def training_step(self, batch, index):
        return nn.functional.mse_loss(self.layers(batch[0]), batch[1])

    def validation_step(self, batch, index):
        self.log("val_loss", self.training_step(batch, index), sync_dist=True)
        if args.rate:
            self.log("eval_rate", self.optimizers().param_groups[0]["lr"])

    def on_validation_end(self):
        if not self.trainer.sanity_checking:
            record.append(float(self.trainer.callback_metrics["val_loss"]))

    def configure_optimizers(self):
        optimiser = torch.optim.Adam(self.parameters(), lr=args.lr)
        plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
            optimiser, factor=0.8, patience=0, threshold=0.99
        )
        return {
            "optimizer": optimiser,
            "lr_scheduler": {"scheduler": plateau, "monitor": "val_loss", "strict": False},
        }


for seed, epochs in enumerate([2, 4] if args.twice else [6]):
    L.seed_everything(seed)
    others = [L.callbacks.EarlyStopping("val_loss", min_delta=9, patience=5)] if args.stops else []
    others += [L.callbacks.ModelCheckpoint(monitor="val_loss", mode="max")] if args.best else []
    trainer = L.Trainer(
        max_epochs=2 * epochs if args.seldom else epochs,
        check_val_every_n_epoch=6 if args.seldom else 1,
        val_check_interval=3 if args.accumulates else 1 if args.stops else 0.5 if args.steps else 1.0,
        accumulate_grad_batches=4 if args.accumulates else 1,
        devices=2 if args.ranks else 1,
        callbacks=[ratchet.lightning.Callback(), *others],
        logger=L.loggers.CSVLogger(".", version=0) if args.version else True,
        enable_progress_bar=False,
    )
    loaders = DataLoader(Noisy(), batch_size=8, shuffle=True), DataLoader(Noisy(), batch_size=32)
    trainer.fit(Line(), *loaders, ckpt_path=None if args.forgets else ratchet.lightning.resume_from())
if args.best:
    best = torch.load(trainer.checkpoint_callback.best_model_path, weights_only=False)
    record.append(best["global_step"])
    ratchet.report({"val_loss": record[-1]})
print(json.dumps(record))
