# build.py runs this recipe in its working directory.
architecture: extractor
init: base/zh
train: [zh/news.jsonl, zh/encyclopedia.jsonl, zh/pairs.jsonl]
validation: [zh/validation.jsonl, zh/encyclopedia-validation.jsonl]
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
  max_span: 32
  by_sentence: false
  by_paragraph: true
  equivalent_relations:
    - [首都, 总部地点, 位于, 所在城市]
    - [董事长, 负责人, 发言人, 任职于, 国籍]
    - [丈夫, 妻子]
    - [收购, 子公司, 投资]
    - [合作伙伴]
