# Al Bashabsheh, Abu Aqouleh and AL-Smadi (NLP@JUST), SemEval-2020 Task 4 A: which sentence makes no sense?
data: comve-a
early_stopping: false

tasks:
  - name: final-system
    unlabelled: comve-a:trial # the task's trial sentences, whose labels are not read
    trials: 2
    method: average
    parameters: {epochs: 8, batch_size: 8, learning_rate: 5e-6, pooling: cls, pseudo_labels: true}
    recipes:
      - {name: roberta-large, model: FacebookAI/roberta-large}
      - {name: bert-wwm, model: google-bert/bert-large-uncased-whole-word-masking}

  - name: others
    trials: 8
    method: best
    models: google-bert/bert-base-uncased
    parameters: {epochs: 3, batch_size: 10, learning_rate: 2e-5, pooling: cls}
    recipes:
      - {name: bert}
      - {name: xlnet, model: xlnet/xlnet-base-cased}
      - {name: forest, family: forest}
      - {name: no-punctuation, remove_punctuation: true}
      - {name: no-articles, remove_articles: true}
      - {name: no-stop-words, remove_stop_words: true}
      - {name: no-contractions, expand_contractions: true}
      - {name: lemmas, lemmatise: true} # pip install 'tunery[lemmas]'
      # ELMo and USE have no maintained PyTorch release. Write a function for each: see docs/families.md.
      # - {name: elmo, family: embedder, embedder: embedders:elmo, encoder: none, epochs: 5, batch_size: 256}
      # - {name: use, family: embedder, embedder: embedders:use, encoder: none, epochs: 5, batch_size: 256}
