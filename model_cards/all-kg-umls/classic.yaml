# The classic settings for a small graph. They go with raw ranks: `hf-kg evaluate --raw`.
architecture: all
train: data/kg-umls
dim: 128
batch_size: 16
epochs: 50
optimizer: adam
learning_rate: 0.0001
schedule: constant
warmup: 0
options:
  loss: margin
  margin: 1
  negatives: 1
  l2: 0.001
  n3: 0
  dropout: 0.2
  smoothing: 0
  reciprocal: false
  initializer_range: 0.1
