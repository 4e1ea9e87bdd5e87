"""Build an entity and relation dataset from CoNLL04, SciERC or local annotated documents."""

from hf_kg.hub.datasets.builders import JointBuilder
from hf_kg.hub.datasets.command import main
from hf_kg.hub.datasets.corpora import Corpus

CORPORA = {
    "conll04": Corpus(
        title="CoNLL04",
        credit="Roth and Yih (2004), and converted to JSON by Eberts and Ulges",
        language="en",
        repository="Coopercoppers/PFN",
        commit="6173b3e6b048d1307766ee5d2f8178b30d6675b2",
        path="data/CONLL04",
        files={
            "train_triples.json": "65c52d5b6134c72c44277c74c5ecb354bf33aa352fc7b856edf6bda0bb436eea",
            "dev_triples.json": "3965a5110a79671fb74a78c0fd0113c4da6583c3833bd418c1ca414bb491e010",
            "test_triples.json": "347f45cf181b5641d2373248a1af0592954415234f72536835dde1df1b504556",
        },
    ),
    "scierc": Corpus(
        title="SciERC",
        credit="Luan, He, Ostendorf and Hajishirzi (2018)",
        language="en",
        repository="JerryHao2001/thesis-tanl",
        commit="79612fe4a2cfbd5a53b928c5224b7742a7a1515d",
        path="data/scierc",
        files={
            "train.json": "a1e656c4de5d5552c1fba0e5416ad10541e711e0723cec71ffa11179aa33060d",
            "dev.json": "56e16fa779f8315ad49826223c206803022f9a2148f8dc14ba8436748cca0a8a",
            "test.json": "82aaf0bf709c4da8bcaf28463e18fc6671eb7fe739f7312226dc18f3efff9989",
        },
    ),
}

if __name__ == "__main__":
    main(JointBuilder, CORPORA)
