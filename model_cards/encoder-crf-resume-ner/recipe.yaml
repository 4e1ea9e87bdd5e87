architecture: encoder-crf
train: data/resume-ner
encoder: google-bert/bert-base-chinese
epochs: 8
batch_size: 32
