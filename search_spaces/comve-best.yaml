# ComVE A and B. Common sense comes from pretraining, so the budget goes to large models.
budget: 6h
models: [microsoft/deberta-v3-large, FacebookAI/roberta-large, answerdotai/ModernBERT-large]
families:
  ngram:
  finetune:
    max_length: 64
    epochs: {low: 2, high: 5}
    label_smoothing: [0, 0.1]

tasks:
  - data: comve-a
  - data: comve-b
