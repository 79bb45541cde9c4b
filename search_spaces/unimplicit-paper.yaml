# Wiriyathammabhum (TTCB), UnImplicit 2021: does a sentence need revision?
# The finer-label and augmented recipes need the train file: see docs/published-tasks.md.
data: unimplicit
early_stopping: false
method: best
models: xlnet/xlnet-base-cased
parameters: {max_length: 128, truncation: head, batch_size: 8, learning_rate: 1e-5, epochs: 4, pooling: cls, validate_every: 500}

tasks:
  - name: recipes
    trials: 13
    recipes:
      - {name: xlnet}
      - {name: smoothed, label_smoothing: 0.1}
      - {name: cost-sensitive, class_weights: &costs {REQ_REVISION: 0.6, KEEP_UNREVIS: 0.4}}
      - {name: finer-labels, finer_labels: revision_type, class_weights: balanced}
      - {name: syntax-appended, syntax: both} # pip install 'tunery[syntax]'; python -m spacy download en_core_web_sm
      - {name: syntax-alone, syntax: both, syntax_alone: true}
      - {name: bigbird, model: google/bigbird-roberta-base}
      - &augmented
        name: augmented
        model: google/bigbird-roberta-base
        augment: revised_sentence
        augment_label: KEEP_UNREVIS
      - {<<: *augmented, name: augmented-cost-sensitive, class_weights: *costs}
      - {name: minilm, model: cross-encoder/ms-marco-MiniLM-L12-v2}
      - {name: gpt2, model: openai-community/gpt2}
      - {name: siamese, family: siamese, model: sentence-transformers/all-MiniLM-L12-v2, pooling: mean}
      - {name: majority, family: majority}

  - name: schedules
    sampler: grid
    trials: 8
    families:
      finetune:
        schedule: [linear, plateau, cosine, cosine_restarts]
        warmup: [0, 0.1]
