architecture: uie
train: data/medical-split
encoder: google-bert/bert-base-chinese
epochs: 8
batch_size: 16
validate_every: 2
