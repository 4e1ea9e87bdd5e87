"""The documents of the `zh` starter's base model: the DuIE sample and part of MSRA, under one set of entity labels.

python model_cards/starters/prepare_zh_base.py data data/zh-starter
"""

import random
import re
import sys
from pathlib import Path

from prepare_zh import DUIE_TEST, read_relabelled

import hf_kg

# MSRA has no relations. A sentence without any of these cues is taken to state none of DuIE's, which teaches the model
# that most names in news are unrelated. One with a cue goes to a file of its own, where it supervises entities only.
CUES = re.compile(
    "董事长|创始|创办|成立|总部|首都|夫人|丈夫|妻|父|母|儿子|女儿|出生|生于|毕业|籍|总统|总理|首相|选手|作家|族|"
    "作者|著|出版|导演|主演|演唱|主持|简称|《"
)
MSRA_SENTENCE_COUNT = 1400


def main(data_directory: Path, output_directory: Path) -> None:
    duie = read_relabelled(data_directory / "duie-sample/dev.json.gz")
    msra = read_relabelled(data_directory / "msra-ner/train_data.gz")
    candidates = [document for document in msra if document.entities and len(document.text) <= 80]
    news = random.Random(0).sample(candidates, MSRA_SENTENCE_COUNT)
    files = {
        "relations": duie[: DUIE_TEST.start] + [document for document in news if not CUES.search(document.text)],
        "entities": [document for document in news if CUES.search(document.text)],
        "duie-test": duie[DUIE_TEST],
        "msra-test": read_relabelled(data_directory / "msra-ner/test_data.gz")[:500],
    }
    for name, documents in files.items():
        hf_kg.write(documents, output_directory / f"{name}.jsonl")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
