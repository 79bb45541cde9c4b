# Cont2Lex: the paper keeps its embeddings frozen. This search also tunes them.
data: cont2lex
budget: 2h
models: [FacebookAI/roberta-base, microsoft/deberta-v3-base]
families:
  majority:
  probe:
  frozen:
  finetune: {pooling: spans}
