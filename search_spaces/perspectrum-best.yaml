# Perspectrum. Relevance is close to similarity, which sentence encoders know; stance needs a cross-encoder.
budget: 1h

tasks:
  - data: perspectrum-relevance
    models: [sentence-transformers/all-MiniLM-L6-v2, intfloat/e5-small-v2, cross-encoder/ms-marco-MiniLM-L6-v2]
    families: [probe, siamese, finetune]
    parameters: {negatives: [hard, mixed]}

  - data: perspectrum-stance
    models: [FacebookAI/roberta-base, microsoft/deberta-v3-base]
    families: [ngram, finetune]
