# Akrah and Pedersen (DuluthNLP), SemEval-2022 Task 7: is a filler plausible in its sentence?
data: claire-a
early_stopping: false
method: best
parameters:
  context: true
  remove_bullets: true
  mark_spans: false
  learning_rate: 4e-5
  weight_decay: 0
  schedule: linear
  batch_size: 16
  epochs: 10
  pooling: cls
  frozen: 0

tasks:
  - name: recipes
    trials: 9
    recipes:
      - name: electra-weighted
        model: google/electra-base-discriminator
        class_weights: &winner {IMPLAUSIBLE: 1.5, NEUTRAL: 0.03, PLAUSIBLE: 0.7}
      - {name: electra-marked, model: google/electra-base-discriminator, class_weights: *winner, mark_spans: true}
      - {name: roberta-weighted, model: FacebookAI/roberta-base, class_weights: *winner}
      - {name: bert-weighted, model: google-bert/bert-base-uncased, class_weights: *winner}
      - {name: electra, model: google/electra-base-discriminator}
      - {name: roberta, model: FacebookAI/roberta-base}
      - {name: bert, model: google-bert/bert-base-uncased}
      - {name: logistic-regression, family: ngram, features: binary, characters: false, c: 1}
      - {name: guessing, family: random}

  - name: class-weights # how the winning triple was found
    sampler: random
    trials: 20
    models: google/electra-base-discriminator
    families:
      finetune: {class_weights: search}
