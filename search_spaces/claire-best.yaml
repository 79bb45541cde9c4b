# CLAIRE A and B: pool the filler's own tokens, and search the class weights with everything else.
budget: 4h
models: [microsoft/deberta-v3-base, google/electra-base-discriminator, FacebookAI/roberta-base]
parameters: {context: true, remove_bullets: true}
families:
  ngram:
  finetune:
    pooling: spans
    mark_spans: [false, true]
    epochs: {low: 2, high: 5}

tasks:
  - data: claire-a
  - data: claire-b
