from hf_kg import Document
from hf_kg.workflows import sampling
from hf_kg.workflows.sampling import select_varied_documents

TOPICS = ["The harbour closed for {} days of storms", "第{}届电影节在上海开幕", "Quarterly profit rose by {} million"]


def select_texts(texts, max_count):
    return [document.text for document in select_varied_documents(map(Document, texts), max_count)]


def test_sample_covers_a_rare_topic():
    texts = [TOPICS[0].format(number) for number in range(150)] + [TOPICS[2].format(number) for number in range(50)]
    sample = select_texts([*texts, *(TOPICS[1].format(number) for number in range(8))], 20)
    assert len(set(sample)) == 20
    assert all(any(topic[-4:] in text for text in sample) for topic in TOPICS)


def test_sample_is_independent_of_order_and_copies(monkeypatch):
    monkeypatch.setattr(sampling, "MAX_CANDIDATES", 20)
    texts = [topic.format(number) for topic in TOPICS for number in range(40)]
    assert select_texts(texts, 7) == select_texts(texts[::-1] * 2, 7)


def test_small_corpus_is_kept_without_blank_texts_and_copies():
    assert sorted(select_texts(["b", " ", "a", "b"], 5)) == ["a", "b"]
