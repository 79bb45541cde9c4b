"""A peer: AutoGluon MultiModal with the same backbone. A third argument is its time limit in seconds."""

import sys
import tempfile

from autogluon.multimodal import MultiModalPredictor
from autogluon.multimodal.learners import base
from peer import BACKBONE, arguments, hand_in, has_bfloat16, macro_f1, read

if __name__ == "__main__":
    folder, seed = arguments()
    train, validation, test = (read(folder, split) for split in ("train", "validation", "test"))
    settings = {"model.hf_text.checkpoint_name": BACKBONE}
    if has_bfloat16():  # left to itself, AutoGluon trains in float32 on every CPU
        base.infer_precision = lambda **_: "bf16-mixed"
    with tempfile.TemporaryDirectory() as out:
        predictor = MultiModalPredictor("label", eval_metric="f1_macro", path=f"{out}/model", enable_progress_bar=False)
        predictor.fit(
            train,
            tuning_data=validation,
            column_types=dict.fromkeys(train.columns.drop("label"), "text"),
            hyperparameters=settings,
            time_limit=int(sys.argv[3]),
            seed=seed,
        )
        hand_in(folder, macro_f1(test.label, predictor.predict(test.drop(columns="label"))))
