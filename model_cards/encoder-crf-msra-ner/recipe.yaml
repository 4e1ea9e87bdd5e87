# For an hour on two cores, at a lower score: --lora-rank 16 --learning-rate 5e-4 --batch-size 12 --set windows_per_epoch=5000
architecture: encoder-crf
train: data/msra-ner
encoder: google-bert/bert-base-chinese
validation_share: 0.04
lora_rank: 0
epochs: 4
batch_size: 64
learning_rate: 5.0e-5
