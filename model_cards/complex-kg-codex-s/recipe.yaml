architecture: complex
train: data/kg-codex-s
dim: 512
batch_size: 1000
epochs: 32
learning_rate: 0.12
validate_every: 1
patience: 30
options:
  loss: 1-vs-all
  n3: 0.008
  relation_weight: 0.25
  dropout: 0.2
  smoothing: 0
