"""Build a token classification dataset from MSRA, Resume, WNUT-17 or local tagged files."""

from hf_kg.hub.datasets.builders import TaggedBuilder
from hf_kg.hub.datasets.command import main
from hf_kg.hub.datasets.corpora import Corpus

CORPORA = {
    "msra": Corpus(
        title="MSRA NER",
        credit="Microsoft Research Asia for SIGHAN 2006, and converted to BIO by Determined22",
        language="zh",
        repository="Determined22/zh-NER-TF",
        commit="e4a8732de88071dac5d1fce8da18de98365389fa",
        path="data_path",
        files={
            "train_data": "62befe1988b0981834f6f9007ffd5de03c33eceab5dd5cd52fa43546b9221c5f",
            "test_data": "ee3a3d7c86352ed8ad9c802f57038db51a870afacf53048d0731af7172f1a7e1",
        },
    ),
    "resume": Corpus(
        title="Resume NER",
        credit="Zhang and Yang (2018), from Sina Finance résumés",
        language="zh",
        repository="jiesutd/LatticeLSTM",
        commit="24d17f4270f11d2f75046789d8b67eaa2b907dce",
        path="ResumeNER",
        files={
            "train.char.bmes": "93b9bb0be5dd4730121587f9dc1378de3fbbe55cba1c575edec271f822c27be7",
            "dev.char.bmes": "1b0d67153e6e8543e9444936ed1b107bd843078c282533898085e1a9aa293952",
            "test.char.bmes": "c4a9f42622819a4b59f66e184d446ebfa89b2f1dbba06e11d70675e59fe7e79b",
        },
    ),
    "wnut17": Corpus(
        title="WNUT-17",
        credit="Derczynski, Nichols, van Erp and Limsopatham (2017)",
        language="en",
        repository="leondz/emerging_entities_17",
        commit="e52a2d2a71ac1a051ca2d532eef28653c5c02603",
        path="",
        files={
            "wnut17train.conll": "731820e13f71af324c6b55a1575ec2ce59fbaa2a0806f8f0400b98d56cd6a7a5",
            "emerging.dev.conll": "e053b752b8155113ca66e7db08af5f2f5f43ab993694e4774f1ec5bad42312d8",
            "emerging.test.annotated": "2aa79b764e56ec9264a1b30fdd9b70195bd00ff400b62edd8f399d5f13c178f0",
        },
        license="cc-by-4.0",
        terms="Licence: CC BY 4.0.",
    ),
}

if __name__ == "__main__":
    main(TaggedBuilder, CORPORA)
