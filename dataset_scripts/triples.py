"""Build a triple dataset from a link prediction benchmark or local files."""

from functools import partial

from hf_kg.hub.datasets.builders import TriplesBuilder
from hf_kg.hub.datasets.command import main
from hf_kg.hub.datasets.corpora import Corpus

make_conve_corpus = partial(
    Corpus, language="en", repository="TimDettmers/ConvE", commit="f3c0eb286025410fa5b4c04696c918264163d0ca"
)
make_codex_corpus = partial(
    Corpus,
    credit="Safavi and Koutra (2020), from Wikidata",
    language="en",
    repository="tsafavi/codex",
    commit="3132e426c2a6b643b70bad679905a3a6270be440",
    license="mit",
    terms="Licence: MIT.",
)

CORPORA = {
    "fb15k237": make_conve_corpus(
        title="FB15k-237",
        credit="Toutanova and Chen (2015), from Freebase",
        path="FB15k-237.tar.gz",
        files={
            "train.txt": "6e4c2782169af21e9743f3b1d200886f5d595bf6bc504ec1351720949c5cdfae",
            "valid.txt": "cf6309010852f6a8d47a45df830a426415d1ee6f7a3970a8376ff1fb81db4a5c",
            "test.txt": "5711cf41623ceb4eacc50eb6108a3ca6565c7492e3caaf82a3e355cc660d1574",
        },
    ),
    "wn18rr": make_conve_corpus(
        title="WN18RR",
        credit="Dettmers et al. (2018), from WordNet",
        path="WN18RR.tar.gz",
        files={
            "train.txt": "038612e783c215ee5f3ca9fbfca27b8d0739be1028fe4ee7c174aecf0b83d5df",
            "valid.txt": "453ce7202afa58094a04d2b1560ee2b02660f1c260b32ce6651c8ccedd1028ab",
            "test.txt": "0383bceaaa1096cf3c03ec021ed0048068e2355dbfc0239b292cefdac821cec5",
        },
    ),
    "umls": make_conve_corpus(
        title="UMLS",
        credit="McCray (2003), and split by Dettmers et al. (2018)",
        path="umls.tar.gz",
        files={
            "train.txt": "873ef4925516b83e7f6f8cc02b4be51d848828710a7f65a956f0ac4a9e452f35",
            "valid.txt": "025c98f8a4891e2a6582ec5b40ee0d904031edad9c52554522f4b7904820c98e",
            "test.txt": "a7eb529a3d2810fcc96341ccc97c625a5e202f8389673aa6bd317eeebbb79014",
        },
    ),
    "kinships": make_conve_corpus(
        title="Kinships",
        credit="Denham (1973), and split by Dettmers et al. (2018)",
        path="kinship.tar.gz",
        files={
            "train.txt": "738612111a6acf0e39662bde24c7e72a4d1edf20931beea077da367dda689731",
            "valid.txt": "c56f8630a583178b1e569f11a64aa535ae1ce0b0912d8b1e24716be2b37f04da",
            "test.txt": "05e5733265761d55be9c05bfaff5a8d0808df46f9c1e9d66cc3f2fe114e43d88",
        },
    ),
    "nations": make_conve_corpus(
        title="Nations",
        credit="Rummel, and split by Dettmers et al. (2018)",
        path="nations.tar.gz",
        files={
            "train.txt": "0830fa9da8e5bba2ccdaa45b7bdc9130451ba66b09ff2708f35fccaf82473e57",
            "valid.txt": "2b337a62e51a2f45c283eac98a70d21b7e0e102136be1539b2a52c652a7b0530",
            "test.txt": "3971085165b47b6aeaec68058c6d8d98b3005e929db81268410b95ae4db770ab",
        },
    ),
    "codex-s": make_codex_corpus(
        title="CoDEx-S",
        path="data/triples/codex-s",
        files={
            "train.txt": "64f93b7f314f3936a6f65739721429db3f6a7c8f5a1e1104ec3bb544f7434f59",
            "valid.txt": "3831c0e57daef03c3a18cdd1a72e370b496f696c5218883d35c7d2ab8a6a772c",
            "test.txt": "27127fcb34688c4778e88a39ef3c9b540807da846021e9d9685660ac1838aca1",
            "valid_negatives.txt": "c1d84860d6ee786419f1f118d0e9479c6614283b3e267afc158734389036901f",
            "test_negatives.txt": "d3fb32c41f3be26d09484ace571965806f1ade0ca712551b0de684c283cdbb22",
        },
    ),
    "codex-m": make_codex_corpus(
        title="CoDEx-M",
        path="data/triples/codex-m",
        files={
            "train.txt": "d99c3437ab51690391a26d96976adf6e5494dba7ef6902e77000551bfa566556",
            "valid.txt": "11c323096367354940846b9ed940c5dabddc1d20a70474222babe7e7fd28b28d",
            "test.txt": "0575ce05e4ce915e395bb4f708e8df9547989dd4c8c71407cbfd78c19daffcf7",
            "valid_negatives.txt": "454a4f66ae85495e6e7df0a9f591ed3b8b6efbbcca515414cb641a28625cbcb2",
            "test_negatives.txt": "7caaf71f7a85fbd915dce8199f5b1e1744ead58e0675549fcb01c60599944648",
        },
    ),
}

if __name__ == "__main__":
    main(TriplesBuilder, CORPORA)
