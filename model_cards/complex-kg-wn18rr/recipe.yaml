# N3 is that of Lacroix et al. 2018.
architecture: complex
train: data/kg-wn18rr
dim: 200
batch_size: 250
epochs: 24
learning_rate: 0.3
warmup: 0
options:
  negatives: 3000
  n3: 0.1
