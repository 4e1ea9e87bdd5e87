architecture: uie
train: data/weapons-split
encoder: google-bert/bert-base-chinese
epochs: 10
batch_size: 16
validate_every: 2
