architecture: extractor
train: data/aste-14res
encoder: FacebookAI/roberta-base
lora_rank: 0
epochs: 24
batch_size: 32
learning_rate: 5.0e-5
validate_every: 3
options: {dropout: 0.3}
