architecture: bilstm-attention
train: data/semeval2010-task8
encoder: FacebookAI/roberta-base  # gives the word vectors only
epochs: 30
options: {swap: true}
