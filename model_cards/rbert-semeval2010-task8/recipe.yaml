architecture: rbert
train: data/semeval2010-task8
encoder: FacebookAI/roberta-base
lora_rank: 0
epochs: 8
batch_size: 32
learning_rate: 3.0e-5
options: {swap: true}
