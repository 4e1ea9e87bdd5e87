architecture: complex
train: data/kg-umls
