# N3 and the relation weight are those of Chen et al. 2021.
architecture: complex
train: data/kg-fb15k237
dim: 400
batch_size: 500
epochs: 7
learning_rate: 0.25
warmup: 0.1
options:
  negatives: 700
  n3: 0.05
  relation_weight: 4
