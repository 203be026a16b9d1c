import argparse

import lightning as L
import torch
from lightning.pytorch.callbacks import ModelCheckpoint, TQDMProgressBar
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Classifier(L.LightningModule):
    def __init__(self, lr):
        super().__init__()
        self.save_hyperparameters()
        self.layers = nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 10))

    def training_step(self, batch, index):
        return nn.functional.cross_entropy(self.layers(batch[0]), batch[1], label_smoothing=args.smoothing)

    def validation_step(self, batch, index):
        self.log("val_loss", nn.functional.cross_entropy(self.layers(batch[0]), batch[1]), prog_bar=True)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=self.hparams.lr)


parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float)
parser.add_argument("--smoothing", type=float, default=0)
parser.add_argument("--out")
args = parser.parse_args()

L.seed_everything(0)
images, labels = load_digits(return_X_y=True)
images, labels = torch.tensor(images / 16, dtype=torch.float32), torch.tensor(labels)
train = DataLoader(TensorDataset(images[:1400], labels[:1400]), batch_size=8)
validation = DataLoader(TensorDataset(images[1400:], labels[1400:]), batch_size=64)

saver = ModelCheckpoint(dirpath=args.out, save_last=True)
trainer = L.Trainer(max_epochs=8, default_root_dir=args.out, callbacks=[saver, TQDMProgressBar()])
trainer.fit(Classifier(args.lr), train, validation, ckpt_path="last")
