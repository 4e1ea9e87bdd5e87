architecture: rbert
train: data/people-relation
encoder: google-bert/bert-base-chinese
validation_share: 0
lora_rank: 0
epochs: 12
batch_size: 32
learning_rate: 5.0e-5
options:
  dropout: 0.3
  swap: true  # these labels hold whichever person is e1
