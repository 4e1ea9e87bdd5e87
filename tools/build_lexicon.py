"""Regenerate hf_kg/text/lexicon.txt from the vocabulary of roberta-base (MIT license).

The vocabulary is case-sensitive and ordered by frequency, so a word's token with the lowest id is its usual spelling.
Spellings in title case are omitted, since that is the default for a word that the lexicon lacks.
"""

import json
import re
from pathlib import Path

from huggingface_hub import hf_hub_download

from hf_kg.text.lexicon import LEXICON_PATH

REVISION = "e2da8e2f811d1448a5b465c236feacd80ffbac7b"


def main() -> None:
    vocabulary_path = hf_hub_download("FacebookAI/roberta-base", "vocab.json", revision=REVISION)
    token_ids = json.loads(Path(vocabulary_path).read_bytes())
    spellings: dict[str, str] = {}
    for token in sorted(token_ids, key=token_ids.get):
        if re.fullmatch("Ġ[A-Za-z]{2,}", token):
            spellings.setdefault(token[1:].lower(), token[1:])
    words = sorted(word for word in spellings.values() if not word.istitle())
    LEXICON_PATH.write_text("\n".join(words) + "\n", encoding="ascii")


if __name__ == "__main__":
    main()
