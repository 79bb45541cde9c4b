# UnImplicit: cross-encoders, with the paper's losses and the length of the context searched too.
data: unimplicit
budget: 4h
models: [microsoft/deberta-v3-base, answerdotai/ModernBERT-base, xlnet/xlnet-base-cased]
families:
  ngram:
  finetune:
    max_length: [64, 128, 256]
    label_smoothing: [0, 0.1]
    schedule: [linear, cosine]
