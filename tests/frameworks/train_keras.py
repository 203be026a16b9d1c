import argparse

import keras
from sklearn.datasets import load_digits

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float)
parser.add_argument("--out")
args = parser.parse_args()

keras.utils.set_random_seed(0)
images, labels = load_digits(return_X_y=True)
images = images / 16
model = keras.Sequential(
    [
        keras.Input((64,)),
        keras.layers.Dense(128, activation="relu"),
        keras.layers.Dense(10, activation="softmax"),
    ]
)
model.compile(optimizer=keras.optimizers.Adam(args.lr), loss="sparse_categorical_crossentropy")
model.fit(
    images[:1400],
    labels[:1400],
    batch_size=16,
    epochs=8,
    shuffle=False,
    validation_data=(images[1400:], labels[1400:]),
    callbacks=[
        keras.callbacks.BackupAndRestore(f"{args.out}/backup"),
        keras.callbacks.ModelCheckpoint(f"{args.out}/model.keras"),
    ],
)
