"""Build a relation classification dataset from the Chinese people-relation corpus or a local table of pairs."""

from hf_kg.hub.datasets.builders import PairsBuilder
from hf_kg.hub.datasets.command import main
from hf_kg.hub.datasets.corpora import Corpus

CORPORA = {
    "people-relation": Corpus(
        title="People relations (人物关系)",
        credit="percent4",
        language="zh",
        repository="percent4/Keras_R_BERT",
        commit="277276e970e7ffcf91d065c73410ce9321294a19",
        path="data/people_relation",
        files={
            "train.csv": "90f0dd66e1cb498ac03f34c671e35e95f993a52e558ebb6b30a096c24338ce2a",
            "test.csv": "f62d77f97d792ac11c323816c8d442eeb9edefcc3feb91ccb4cbc0df130e6566",
        },
    ),
}

if __name__ == "__main__":
    main(PairsBuilder, CORPORA)
