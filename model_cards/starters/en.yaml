# build.py runs this recipe in its working directory.
architecture: extractor
init: base/en
train: [en/news.jsonl, en/encyclopedia.jsonl, en/pairs.jsonl]
validation: [en/validation.jsonl]
epochs: 1
batch_size: 8
frozen_layers: 4
learning_rate: 7.0e-4
head_learning_rate: 1.0e-3
seed: 1
precision: 0.75
keep_adapter: true
options:
  window: 256
  max_span: 24
  by_sentence: false
  by_paragraph: true
  equivalent_relations:
    - [capital, capital of, headquarters location, located near, located in, location, country, operates in,
       located in the administrative territorial entity, contains administrative territorial entity, continent,
       located on terrain feature, located in or next to body of water, basin country, country of origin,
       applies to jurisdiction]
    - [head of, chairperson, head of state, head of government, spokesperson for, official of, employer,
       member of political party, member of sports team, military branch, acquired, parent organization, subsidiary,
       owned by, member of, part of, has part, country of citizenship]
    - [child, father, mother]
    - [author, director, performer, creator, notable work]
    - [participant of, participant, conflict]
    - [supports, partner of]
    - [follows, followed by]
    - [replaces, replaced by]
    - [characters, present in work]
    - [spouse]
    - [sibling]
    - [met with]
    - [in conflict with]
