architecture: extractor
train: data/chnsenticorp
encoder: google-bert/bert-base-chinese
lora_rank: 0
epochs: 3
batch_size: 32
learning_rate: 3.0e-5
