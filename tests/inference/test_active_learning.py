from hf_kg import Document, Entity
from hf_kg.inference.active_learning import select_uncertain_documents


def test_selection_prefers_uncertain_documents_and_skips_duplicates():
    rows = [("岑澜住在雾岭", 0.99), ("邵屿任职于沙湾行", 0.5), ("林远去了石港", 0.8), ("邵屿任职于沙湾行", 0.5)]
    documents = [Document(text, [Entity(0, 2, "人物", score=score)]) for text, score in rows]
    selected = select_uncertain_documents(documents, 2)
    assert [document.text for document in selected] == ["邵屿任职于沙湾行", "林远去了石港"]
