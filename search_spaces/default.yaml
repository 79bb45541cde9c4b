# What `tunery run FILE` does, written out. Copy it and name your own data. `tunery schema` lists every key.
data: ../examples/support_tickets.csv
label: intent
metric: macro_f1

validation_share: 0.15
test_share: 0.15
split_seed: 0
near_duplicates: true

budget: 10m
seed: 0
sampler: tpe
early_stopping: true
seeds: 1
splits: 1
method: auto
refit: false

# A list is a choice, a mapping is a range, and anything else is fixed.
# Left out, `models` follow the language, the hardware and the budget.
families:
  ngram:
    # loss: hinge  # for classes; otherwise logistic
    words: [1, 2]
    characters: [true, false]
    c: {low: 0.2, high: 50.0, log: true}
    class_weights: search
  probe:
    c: {low: 0.1, high: 100.0, log: true}
    pooling: mean
    class_weights: search
  finetune:
    # learning_rate: {low: 5e-5, high: 1e-3, log: true}  # for MiniLM-L6; lower for larger models
    # epochs: {low: 1, high: 5}  # from 800 rows; more for smaller files
    batch_size: [16, 32]
    pooling: [mean, cls]
    frozen: [0.0, 0.25, 0.5, 0.75]
    head: [random, prototypes]  # probe in place of random from five classes on
    class_weights: search
