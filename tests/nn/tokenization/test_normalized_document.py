import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import hf_kg
from hf_kg import Document, Entity, Relation
from hf_kg.hub import starters
from hf_kg.nn.tokenization.normalized_document import NormalizedDocument, has_spaced_punctuation
from tests import toy


@pytest.mark.parametrize(
    ("text", "spaced"),
    [
        ("It is in Bergen, Norway. She left.", "It is in Bergen , Norway . She left ."),
        (
            "Dr. Venn's firm (Quill Inc.) paid $1,200.50 in the U.S.",
            "Dr. Venn 's firm ( Quill Inc. ) paid $ 1,200.50 in the U.S.",
        ),
        ('He said: "Go to O\'Vane."', 'He said : " Go to O\'Vane . "'),
        ("Leeds , England , and Boise.", "Leeds , England , and Boise."),
        ("the U.K.'s ship", "the U.K. 's ship"),
        ("岑澜，住在雾岭。", "岑澜，住在雾岭。"),
    ],
)
def test_spaces_are_inserted_around_punctuation(text, spaced):
    assert NormalizedDocument(Document(text), spaced_punctuation=True).document.text == spaced


def test_tokenized_document_changes_only_in_width_and_case():
    assert NormalizedDocument(Document("１９ *a*", tokens=[(0, 2), (3, 6)])).document.text == "19 *a*"
    assert NormalizedDocument(Document("In Boise.", tokens=[(0, 2), (3, 9)])).document.text == "In Boise."


@given(st.text("aB ,.()'s\"\n🙂*-⽂", min_size=1, max_size=30), st.data())
def test_restore_inverts_offset_mapping(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    original = Document(text, [Entity(start, data.draw(st.integers(start + 1, len(text))), "X")])
    normalized = NormalizedDocument(original, spaced_punctuation=True)
    assert normalized.restore(normalized.document) == original


def test_annotations_move_to_the_normalized_text():
    normalized = NormalizedDocument(Document("**Tobias** Wren left.", [Entity(2, 15, "person")]))
    assert normalized.document == Document("Tobias Wren left.", [Entity(0, 11, "person")])


def test_document_with_an_annotated_link_target_is_unchanged():
    document = Document("[Wren](example.org)", [Entity(7, 18, "site")])
    assert NormalizedDocument(document).document == document


def test_prediction_in_a_repeated_column_heading_is_removed_with_its_relations():
    normalized = NormalizedDocument(Document("|Name|Town|\n|-|-|\n|Wren|Oslo|"))
    text = normalized.document.text
    entities = [Entity(text.rindex(word), text.rindex(word) + 4, "X") for word in ("Town", "Wren", "Oslo")]
    restored = normalized.restore(Document(text, entities, [Relation(1, 0, "in"), Relation(1, 2, "in")]))
    assert [(entity.start, entity.text) for entity in restored.entities] == [(19, "Wren"), (24, "Oslo")]
    assert restored.relations == [Relation(0, 1, "in")]


def test_only_pretokenized_corpus_has_spaced_punctuation():
    assert has_spaced_punctuation([Document("Leeds , Mich. , is cold .")])
    assert not has_spaced_punctuation([Document("Leeds , Fenby, and Lowmoor.")]) and not has_spaced_punctuation(
        toy.make_documents()
    )


def test_pipeline_inserts_spaces_for_model_trained_on_pretokenized_text(tmp_path, tiny_encoder, monkeypatch):
    documents = [toy.make_document(f"a , {town} .", [(town, "地点")]) for town in toy.TOWNS]
    train_path = toy.save_documents(documents, tmp_path / "tokens.jsonl")
    hf_kg.train(train=train_path, output=tmp_path / "model", encoder=tiny_encoder, epochs=40, **toy.FAST_SETTINGS)
    extract, preprocessed = hf_kg.pipeline(model=tmp_path / "model"), []
    preprocess = extract.preprocess
    monkeypatch.setattr(extract, "preprocess", lambda batch: preprocessed.extend(batch) or preprocess(batch))
    prediction = extract("a, 雾岭.")
    assert preprocessed[0].text == "a , 雾岭 ."
    assert prediction.text == "a, 雾岭." and toy.get_spans(prediction) == {(3, 5, "地点")}


@pytest.mark.parametrize("language", ["en", "zh"])
def test_starter_normalizes_width_and_case(language):
    config_path = Path(starters.__path__[0], language, "config.json")
    assert json.loads(config_path.read_text(encoding="utf-8"))["normalize_width_and_case"]


def test_checkpoint_without_the_config_field_keeps_its_full_width_vocabulary(tmp_path, monkeypatch):
    documents = [
        toy.make_document(f"{town}建于１９{digit}年。", [(f"１９{digit}年", "时间")])
        for town in toy.TOWNS
        for digit in "０１２"
    ]
    settings = {
        "train": documents,
        "architecture": "bilstm-crf",
        "options": {"vectors": "random"},
        "dim": 16,
        "epochs": 40,
    }
    with monkeypatch.context() as patch:
        patch.setattr("hf_kg.training.documents.can_normalize_width_and_case", lambda _: False)
        hf_kg.train(output=tmp_path / "old", **settings)
    config_path = tmp_path / "old" / "config.json"
    config = json.loads(config_path.read_text(encoding="utf-8"))
    del config["normalize_width_and_case"]
    config_path.write_text(json.dumps(config))
    extract = hf_kg.pipeline(model=tmp_path / "old")
    assert extract.model.config.normalize_document(documents[0]).document.text == documents[0].text
    assert toy.get_spans(extract(documents[0].text)) == toy.get_spans(documents[0])
    for options, expected in (({"init": tmp_path / "old"}, False), ({"vectors": "random"}, True)):
        model, tokenizer = hf_kg.create_model(documents, "bilstm-crf", **options)
        assert model.config.normalize_width_and_case is expected
        assert any("１" in token for token in tokenizer.get_vocab()) is not expected
