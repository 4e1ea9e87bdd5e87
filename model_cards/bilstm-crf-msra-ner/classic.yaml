# The usual script: random character vectors, no bigrams, no weight averaging.
architecture: bilstm-crf
train: data/msra-ner
dim: 150
epochs: 20
batch_size: 32
optimizer: adam
learning_rate: 0.001
weight_decay: 0
schedule: constant
warmup: 0
average: 0
options:
  vectors: random
  hidden_size: 256
  dropout: 0.5
  word_dropout: 0
  bigrams: 0
