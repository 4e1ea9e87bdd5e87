architecture: all
train: data/kg-umls
