# UnImplicit without its train file: five folds of the dev file, by article. The sentence is read without its context.
data: unimplicit
text: sentence
folds: 5
test_share: 0
trials: 4
parameters: {epochs: 2, batch_size: 32, frozen: 0.5}
recipes:
  - {name: distilroberta, model: distilbert/distilroberta-base, pooling: cls, learning_rate: 1e-4}
  - {name: minilm, model: sentence-transformers/all-MiniLM-L6-v2, learning_rate: 3e-4}
  - {name: probe, family: probe, model: distilbert/distilroberta-base}
  - {name: ngram, family: ngram}
