# Chen and Callison-Burch, CIS 530: is a perspective relevant to a claim, and does it support it?
early_stopping: false
method: best
models: google/bert_uncased_L-4_H-256_A-4
parameters: {epochs: 3, learning_rate: 3e-5, batch_size: 16, max_length: 128, pooling: cls}

tasks:
  - data: perspectrum-relevance
    trials: 5
    recipes:
      - {name: bert-mini, negatives: random}
      - {name: hard-negatives, negatives: hard}
      - &bert {name: bert, model: google-bert/bert-base-uncased}
      - &albert {name: albert, model: albert/albert-base-v2}
      - &roberta {name: roberta, model: FacebookAI/roberta-base}

  - data: perspectrum-stance
    trials: 4
    recipes: [{name: bert-mini}, *bert, *albert, *roberta]
