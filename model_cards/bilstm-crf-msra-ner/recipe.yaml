architecture: bilstm-crf
train: data/msra-ner
encoder: google-bert/bert-base-chinese  # gives the character vectors only
epochs: 20
learning_rate: 0.003
average: 0.998
options:
  bigrams: 120000
