"""`tunery.export`: one fine-tuned model as a folder that transformers loads with no code of tunery's."""

from pathlib import Path

import numpy as np
from transformers import AutoTokenizer

from tunery.api.models import as_model, finetuned_member
from tunery.api.types import ModelSource
from tunery.common.errors import InputError
from tunery.report.progress import Progress
from tunery.store.files import replacing
from tunery_trainables.bases.transform import unwrap
from tunery_trainables.decisions.argmax import Argmax
from tunery_trainables.decisions.calibration import Calibration
from tunery_trainables.encoders.layouts import LAYOUTS, can_pack
from tunery_trainables.encoders.standard_head import with_standard_head
from tunery_trainables.families.finetune import Finetune
from tunery_trainables.model import Model
from tunery_trainables.training.loop import to_array


def export(model: ModelSource, out: str | Path, member: int | None = None, task: str | None = None) -> Path:
    """`model` is a `Model`, a `Run` or a name for `load`. `member` picks one of an ensemble, counted from one."""
    model = as_model(model, task)
    out = Path(out).expanduser().absolute()
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} exists and is not empty. Choose another --out.")
    is_single = sum(map(len, model.members)) == 1
    if not is_single and member is None:
        raise InputError("This model is an ensemble. Make it one model with `tunery compress`, or pick a --member.")
    index = finetuned_member(model, member)
    tuned, blend = _plain(model, index), model.blend
    rules = list(blend.corrections[index : index + 1])
    if is_single:
        rules.append(blend.calibration)
    # transformers answers with its highest score, so the decision's offsets can only go into the scores.
    offsets = model.decision.offsets if is_single and isinstance(model.decision, Argmax) else ()
    rules.append(Calibration(offsets=offsets))
    names = model.problem.classes or ("score",)
    exported = with_standard_head(tuned.network.encoder, tuned.network.pooling, *_head(tuned, rules), names)
    exported.config.problem_type = "single_label_classification" if len(names) > 1 else "regression"
    length = min(tuned.config.max_length, tuned.backbone.max_length)
    with replacing(out) as draft:
        exported.save_pretrained(draft)
        AutoTokenizer.from_pretrained(tuned.backbone.folder, model_max_length=length).save_pretrained(draft)
    if tuned.config.pooling != "cls":
        Progress().warn("Run this model in float32. The layer that takes the mean of its tokens overflows in float16.")
    if not is_single and model.problem.probabilistic:
        Progress().warn(
            "A member alone has neither the ensemble's calibration nor its decision. Compress it for those."
        )
    elif offsets or (model.manifest["format"] == 1 and any(rule.offsets for rule in rules)):
        Progress().warn("Its scores favour rare classes as tunery's answers do, so they are no true probabilities.")
    if tuned.config.truncation != "head":
        Progress().warn(f"Of a text over {length} tokens, transformers reads the start, where tunery read both ends.")
    return out


def _plain(model: Model, index: int) -> Finetune:
    """The member, if a tokenizer and a network are all that it needs."""
    transforms, tuned = unwrap(model.members[index][0])
    needs = [next(iter(vars(it.config))) for it in transforms if it.rewrites() or it.problem != it.inner.problem]
    if needs or model.columns.spans:
        what = needs[0] if needs else "marked spans"
        raise InputError(f"This model uses {what}, which a Hugging Face folder cannot hold. Serve it with MLflow.")
    if not can_pack(tuned.backbone.config()):
        raise InputError(f"Only these architectures can be exported: {', '.join(LAYOUTS)}. Serve it with MLflow.")
    return tuned


def _head(tuned: Finetune, rules: list[Calibration]) -> tuple[np.ndarray, np.ndarray]:
    """The linear head, with the unit of a number and the calibrations folded in."""
    head, (centre, spread) = tuned.network.head, tuned.facts["scale"]
    weight, bias = to_array(head.weight) * spread, to_array(head.bias) * spread + centre
    for rule in rules:
        if rule.offsets and len(rule.offsets) != len(bias):
            raise InputError("This model favours options by their place, which a Hugging Face folder cannot hold.")
        weight, bias = weight / rule.temperature, bias / rule.temperature + np.array(rule.offsets or 0)
    return weight, bias
