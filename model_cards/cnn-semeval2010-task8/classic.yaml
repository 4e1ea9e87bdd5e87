# The classic settings. The subset lacks a fifth of SemEval's tokens; for all of GloVe: --set vectors=glove.6B.50d.txt
architecture: cnn
train: data/semeval2010-task8
epochs: 100
patience: 10
batch_size: 64
optimizer: adadelta
learning_rate: 1.0
weight_decay: 0.00001
max_grad_norm: 5
schedule: constant
warmup: 0
average: 0
options:
  vectors: data/glove-50d-subset/glove.6B.50d-relativized.txt.gz
  tune_vectors: true
  dropout: 0.5
  input_dropout: 0.5
  word_dropout: 0
  entity_features: false
