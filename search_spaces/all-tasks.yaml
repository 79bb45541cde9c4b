# Every published task with the default search. The tasks share the workers and the budget.
budget: 8h

tasks:
  - data: claire-a
  - data: claire-b
  - data: comve-a
  - data: comve-b
  - data: unimplicit
  - data: perspectrum-relevance
  - data: perspectrum-stance
  - data: perspectrum-relevance-original
  - data: perspectrum-stance-original
  - data: cont2lex
