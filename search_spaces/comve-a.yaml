# ComVE A on two CPU cores. Each sentence is scored alone, and a softmax over the two picks the senseless one.
data: comve-a
trials: 2
checkpoint_every: 15m # a large model's checkpoint is 3 GB
models: FacebookAI/roberta-large
parameters: {batch_size: 32, epochs: 2}
recipes:
  - {name: first-token, frozen: 0.33, pooling: cls, learning_rate: 1.5e-5}
  - {name: mean, frozen: 0.38, pooling: mean, learning_rate: 2e-5}
