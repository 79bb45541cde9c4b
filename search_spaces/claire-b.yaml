# CLAIRE B on two CPU cores: a filler's score from how likely masked language models find it.
data: claire-b
trials: 3
parameters: {context: true, remove_bullets: true, max_length: 128}
recipes:
  - {name: large, family: cloze, model: FacebookAI/roberta-large}
  - {name: modern, family: cloze, model: answerdotai/ModernBERT-base}
  - {name: base, family: cloze, model: FacebookAI/roberta-base}
