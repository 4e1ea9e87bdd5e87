architecture: complex
train: data/kg-kinships
options:
  n3: 0.02
  relation_weight: 1
