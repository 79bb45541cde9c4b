# Perspectrum stance on two CPU cores: one cross-encoder, which has both cores to itself.
data: perspectrum-stance
trials: 1
workers: 1
checkpoint_every: 5m
recipes:
  - {name: base, model: FacebookAI/roberta-base, pooling: cls, frozen: 0.25, epochs: 2, batch_size: 32, learning_rate: 5e-5}
