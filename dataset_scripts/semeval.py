"""Build a relation classification dataset from SemEval-2010 Task 8 or local sentences with two marked entities."""

from hf_kg.hub.datasets.builders import PairsBuilder
from hf_kg.hub.datasets.command import main
from hf_kg.hub.datasets.corpora import Corpus

CORPORA = {
    "semeval2010-task8": Corpus(
        title="SemEval-2010 Task 8",
        credit="Hendrickx, Kim, Kozareva, Nakov, Ó Séaghdha, Padó, Pennacchiotti, Romano and Szpakowicz (2010)",
        language="en",
        repository="sahitya0000/Relation-Classification",
        commit="8eebbf2727013aaaa5ecd18b1f4732bd848e1e1c",
        path="corpus",
        files={
            "SemEval2010_task8_training/TRAIN_FILE.TXT": (
                "c22fee88957d245a4b1650c6743eb8c594dcdeffc6a2aa1fa6cced059eebf0e3"
            ),
            "SemEval2010_task8_testing_keys/TEST_FILE_FULL.TXT": (
                "9ec7a35d5582b4da0fb72aa55a6121bc414ade573459e1dcf68bf189f8c18ae8"
            ),
        },
        license="cc-by-3.0",
        terms="Licence: CC BY 3.0.",
    ),
}

if __name__ == "__main__":
    main(PairsBuilder, CORPORA)
