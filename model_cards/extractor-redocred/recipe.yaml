# First: python model_cards/split.py data/redocred/dev_revised.json.gz 50 data/redocred-split
architecture: extractor
train: data/redocred-split
validation_share: 0.08
encoder: FacebookAI/roberta-base
epochs: 40
batch_size: 8
learning_rate: 1.5e-3
head_learning_rate: 3.0e-3
validate_every: 5
precision: 0.72
keep_adapter: true
options: {window: 508}
