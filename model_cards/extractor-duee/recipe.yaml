architecture: extractor
encoder: google-bert/bert-base-chinese
epochs: 20
batch_size: 8
learning_rate: 1.0e-3
head_learning_rate: 2.0e-3
validate_every: 4
