architecture: all
train: data/kg-kinships
