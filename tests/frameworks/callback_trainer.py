"""Has dropout, shuffling, and evaluations before and after the training."""

import argparse
import json

from transformers import BertConfig, BertForSequenceClassification, Trainer, TrainingArguments, set_seed

import ratchet.huggingface

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.01)
for variant in ("steps", "twice", "forgets", "ranks", "at_end", "seldom", "rate"):
    parser.add_argument(f"--{variant}", action="store_true")
args = parser.parse_args()

rows = [{"input_ids": [index % 7 + 1, index % 5 + 1], "labels": int(index % 7 > 2)} for index in range(64)]
sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
record = []
for seed, epochs in enumerate([2, 4] if args.twice else [6]):
    set_seed(seed)
    settings = TrainingArguments(
        learning_rate=args.lr,
        num_train_epochs=2 * epochs if args.seldom else epochs,
        eval_strategy="no" if args.at_end else "steps" if args.steps or args.seldom else "epoch",
        eval_steps=48 if args.seldom else 6,
        eval_on_start=not args.at_end,
        use_cpu=True,
        ddp_backend="gloo" if args.ranks else None,
        disable_tqdm=True,
    )
    model = BertForSequenceClassification(BertConfig(vocab_size=8, **sizes))
    callbacks = [ratchet.huggingface.Callback()]
    trainer = Trainer(model, settings, train_dataset=rows, eval_dataset=rows, callbacks=callbacks)
    if args.rate:
        trainer.compute_metrics = lambda _: {"rate": trainer.optimizer.param_groups[0]["lr"]}
    trainer.train(resume_from_checkpoint=None if args.forgets else ratchet.huggingface.resume_from())
    record += [row["eval_loss"] for row in trainer.state.log_history if "eval_loss" in row and row["step"]]
    last = trainer.evaluate()["eval_loss"]
print(json.dumps(record or [last]))
