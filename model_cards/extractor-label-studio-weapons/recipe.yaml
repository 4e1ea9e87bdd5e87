architecture: extractor
train: data/weapons-split
encoder: google-bert/bert-base-chinese
epochs: 30
batch_size: 4
validate_every: 5
