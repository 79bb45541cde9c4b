# Lei, Miao, Xie, Webber, Liu, Chua and Chen, AAAI 2021: do two words contrast in their context?
data: cont2lex
splits: 5
seeds: 5
folds: 1
sampler: grid
early_stopping: false
method: best
parameters:
  encoder: [bilstm, attention, none]
  hidden: 256
  learning_rate: 1e-4
  weight_decay: 1e-5
  schedule: constant
  warmup: 0
  epochs: 30 # the best validated state is kept, as early stopping would

tasks:
  - name: contextual
    trials: 13
    models: &contextual [google-bert/bert-base-uncased, openai-community/openai-gpt]
    families:
      majority:
      frozen: {embeddings: [contextual, table]} # `table` is the paper's Lex
      # ELMo has no maintained PyTorch release. Write a function for it: see docs/families.md.
      # embedder: {embedder: embedders:elmo}

  - name: without-context
    trials: 2
    models: *contextual
    families:
      frozen: {spans_alone: true, encoder: none}

  - name: word-vectors # download these files from their makers
    trials: 9
    models: [./glove.840B.300d.txt, ./GoogleNews-vectors-negative300.bin.gz, ./crawl-300d-2M.vec]
    families: frozen
