# CLAIRE A on two CPU cores: how likely masked language models find each filler, beside one fine-tuning.
data: claire-a
trials: 4
checkpoint_every: 5m
parameters: {context: true, remove_bullets: true, max_length: 128}
recipes:
  - name: tuned
    model: FacebookAI/roberta-base
    max_length: 40 # the tokens nearest to the filler
    pooling: spans
    frozen: 0.5
    epochs: 1
    batch_size: 32
    learning_rate: 7e-5
  - {name: large, family: cloze, model: FacebookAI/roberta-large}
  - {name: modern, family: cloze, model: answerdotai/ModernBERT-base}
  - {name: base, family: cloze, model: FacebookAI/roberta-base}
