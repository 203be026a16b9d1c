import argparse

from sklearn.datasets import load_digits
from transformers import LlamaConfig, LlamaForSequenceClassification, Trainer, TrainingArguments, set_seed
from transformers.trainer_utils import get_last_checkpoint

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float)
parser.add_argument("--out")
args = parser.parse_args()

set_seed(0)
images, labels = load_digits(return_X_y=True)
rows = [{"input_ids": image[16:40].astype(int), "labels": int(label)} for image, label in zip(images, labels)]
sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
model = LlamaForSequenceClassification(LlamaConfig(vocab_size=18, pad_token_id=17, num_labels=10, **sizes))
settings = TrainingArguments(
    output_dir=args.out,
    learning_rate=args.lr,
    num_train_epochs=8,
    per_device_train_batch_size=16,
    per_device_eval_batch_size=64,
    eval_strategy="epoch",
    save_strategy="epoch",
    save_total_limit=2,
)
trainer = Trainer(model=model, args=settings, train_dataset=rows[:1400], eval_dataset=rows[1400:])
trainer.train(resume_from_checkpoint=get_last_checkpoint(args.out))
trainer.save_model()
