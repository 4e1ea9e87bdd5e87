"""Relation classifiers for a given pair of entities: a CNN, two BiLSTMs and R-BERT."""
