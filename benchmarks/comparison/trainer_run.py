"""A peer: one Trainer run with well-chosen settings and length-grouped batches. Its best epoch is scored."""

import tempfile
from pathlib import Path

from peer import BACKBONE, arguments, hand_in, has_bfloat16, macro_f1, read

GOOD_SETTINGS = {
    "learning_rate": 1e-4,
    "num_train_epochs": 3,
    "per_device_train_batch_size": 16,
    "weight_decay": 0.01,
    "train_sampling_strategy": "group_by_length",
    "save_strategy": "best",
    "save_only_model": True,
    "metric_for_best_model": "f1",
    "load_best_model_at_end": True,
}


def build_trainer(folder: Path, weights: str, out: str, seed: int, **settings):
    """A Trainer on the folder's training and validation rows, and the test rows made ready for it."""
    import datasets
    import transformers

    transformers.set_seed(seed)
    tokenizer = transformers.AutoTokenizer.from_pretrained(BACKBONE)
    classes = sorted(set(read(folder, "train").label))

    def encoded(split: str) -> datasets.Dataset:
        rows = read(folder, split)
        segments = [list(rows[column]) for column in ("text", "pair") if column in rows]
        tokens = tokenizer(*segments, truncation=True, max_length=128)
        return datasets.Dataset.from_dict({**tokens, "labels": list(map(classes.index, rows.label))})

    common = {
        "eval_strategy": "epoch",
        "save_strategy": "no",
        "warmup_steps": 0.1,
        "per_device_eval_batch_size": 64,
        "use_cpu": True,
        "bf16": has_bfloat16(),
        "report_to": [],
        "disable_tqdm": True,
    }
    trainer = transformers.Trainer(
        transformers.AutoModelForSequenceClassification.from_pretrained(weights, num_labels=len(classes)),
        transformers.TrainingArguments(out, seed=seed, **common | settings),
        train_dataset=encoded("train"),
        eval_dataset=encoded("validation"),
        processing_class=tokenizer,
        compute_metrics=lambda found: {"f1": macro_f1(found.label_ids, found.predictions.argmax(1))},
    )
    return trainer, encoded("test")


if __name__ == "__main__":
    folder, seed = arguments()
    with tempfile.TemporaryDirectory() as out:
        trainer, test = build_trainer(folder, BACKBONE, out, seed, **GOOD_SETTINGS)
        trainer.train()
        hand_in(folder, trainer.predict(test).metrics["test_f1"])
