# To distil, train rbert-semeval2010-task8 first and add: --set teacher=FOLDER
architecture: cnn
train: data/semeval2010-task8
encoder: FacebookAI/roberta-base  # gives the word vectors only
epochs: 30
options: {swap: true}
