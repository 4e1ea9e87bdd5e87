architecture: extractor
train: data/medical-split
init: zh
epochs: 10
batch_size: 2
validate_every: 2
