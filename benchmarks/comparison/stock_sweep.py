"""A peer: twelve Trainer runs under Ray Tune, chosen by Optuna and stopped by ASHA. The best checkpoint is scored."""

import os
import tempfile
from pathlib import Path

from peer import BACKBONE, arguments, hand_in
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch
from trainer_run import build_trainer

from tunery.execution.ray_start import start_ray

SPACE = {
    "learning_rate": tune.loguniform(1e-5, 3e-4),
    "per_device_train_batch_size": tune.choice([16, 32]),
    "num_train_epochs": tune.choice([2, 3, 4]),
    "weight_decay": tune.uniform(0, 0.1),
}


def train(settings: dict, folder: Path, seed: int) -> None:
    from transformers import TrainerCallback

    class TellTune(TrainerCallback):
        def on_evaluate(self, *_, metrics, model, **__):
            with tempfile.TemporaryDirectory() as saved:
                model.save_pretrained(saved)
                tune.report({"f1": metrics["eval_f1"]}, checkpoint=tune.Checkpoint.from_directory(saved))

    with tempfile.TemporaryDirectory() as out:
        trainer, _ = build_trainer(folder, BACKBONE, out, seed, **settings)
        trainer.add_callback(TellTune())
        trainer.train()


def main(folder: Path, seed: int) -> None:
    start_ray(Path.home(), address=None)  # refuses, unless the environment keeps Ray on loopback
    search = tune.TuneConfig(
        metric="f1",
        mode="max",
        num_samples=12,
        reuse_actors=True,
        max_concurrent_trials=os.cpu_count(),
        search_alg=OptunaSearch(metric="f1", mode="max", seed=seed),
        scheduler=ASHAScheduler(max_t=4, reduction_factor=3),
    )
    with tempfile.TemporaryDirectory() as storage:
        trainable = tune.with_parameters(train, folder=folder, seed=seed)
        place = tune.RunConfig(storage_path=storage, verbose=0)
        results = tune.Tuner(trainable, param_space=SPACE, tune_config=search, run_config=place).fit()
        if results.errors:
            raise results.errors[0]
        for result in results:
            print(result.config, result.metrics_dataframe.f1.round(3).tolist())
        best = results.get_best_result(scope="all").get_best_checkpoint("f1", "max")
        trainer, test = build_trainer(folder, best.path, storage, seed)
        hand_in(folder, trainer.predict(test).metrics["test_f1"])


if __name__ == "__main__":
    main(*arguments())
