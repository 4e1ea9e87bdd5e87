import pytest

from hf_kg.models.speakers import remove_speaker_relations
from tests import toy


@pytest.mark.parametrize(
    ("text", "head", "is_kept"),
    [
        ("Ann\tWren was born in Oslo.\nBob\tHe studied at Fenwick.", "Bob", False),
        ("Ann\tWren was born in Oslo.\nBob\tHe studied at Fenwick.", "Wren", True),
        ("**Ann:** Who is Wren?\n\n**Bob Ray:** A student of Fenwick.\n\n**Ann:** Thanks.", "Bob Ray", False),
        ("[10:02] Ann: Who is Wren?\n[10:03] Bob: He studied at Fenwick.", "Bob", False),
        ("小王：陆青禾是谁？\n小李：她毕业于Fenwick。", "小李", False),
        ("Ann: Where did you study?\nBob: I studied at Fenwick.\nAnn: Good.", "Bob", True),
        ("Ann: Born in Oslo.\nBob: Educated at Fenwick.", "Bob", True),
        ("Ann: She was born in Oslo.\nBob: He studied at Fenwick.", "Bob", True),
        ("Ann\tborn in Oslo\nBob\teducated at Fenwick\nAnn\tlives in Riga", "Bob", True),
        ("方舟：出生于长沙。\n陆青禾：毕业于Fenwick。", "陆青禾", True),
    ],
)
def test_speaker_is_not_the_subject_of_a_third_person_utterance(text, head, is_kept):
    document = toy.make_document(text, [(head, "person"), ("Fenwick", "school")], [(0, "educated at", 1)])
    result = remove_speaker_relations(document)
    assert result.relations == (document.relations if is_kept else [])
    assert result.entities == document.entities
