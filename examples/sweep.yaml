data: support_tickets.csv
label: intent
budget: 5m
families:
  ngram:
  finetune:
    learning_rate: {low: 5e-5, high: 4e-4, log: true}
    pooling: mean
