# Perspectrum relevance: five unlike models, whose ensemble is the one measured in docs/published-systems.md.
data: perspectrum-relevance
trials: 5
parameters: {negatives: hard, pooling: cls, batch_size: 32}
recipes:
  - {name: roberta, model: FacebookAI/roberta-base, epochs: 1, learning_rate: 5e-5, frozen: 0.5}
  - {name: cross, model: cross-encoder/ms-marco-MiniLM-L6-v2, epochs: 2, learning_rate: 1e-4, frozen: 0.5}
  - {name: e5, model: intfloat/e5-small-v2, epochs: 1, learning_rate: 1e-4, frozen: 0.5, pooling: mean}
  - {name: probe, family: probe, model: sentence-transformers/all-MiniLM-L6-v2, c: 0.3, pooling: mean}
  - {name: mpnet, family: probe, model: sentence-transformers/all-mpnet-base-v2, c: 0.3, pooling: mean}
