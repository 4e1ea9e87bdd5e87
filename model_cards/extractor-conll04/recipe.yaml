architecture: extractor
train: data/conll04
encoder: FacebookAI/roberta-base
epochs: 10
batch_size: 8
keep_adapter: true
