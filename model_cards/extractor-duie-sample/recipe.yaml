# Run model_cards/starters/prepare_zh_base.py first.
architecture: extractor
train: [data/zh-starter/relations.jsonl, data/zh-starter/entities.jsonl]
validation_share: 0.06
encoder: google-bert/bert-base-chinese
frozen_layers: 4
epochs: 3
batch_size: 8
learning_rate: 1.0e-3
head_learning_rate: 2.0e-3
precision: 0.7
keep_adapter: true
options: {window: 128, by_sentence: false, max_span: 32}
