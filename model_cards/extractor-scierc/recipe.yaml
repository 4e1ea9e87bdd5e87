architecture: extractor
train: data/scierc
encoder: FacebookAI/roberta-base
epochs: 8
batch_size: 10
options: {by_sentence: true}
