from unittest.mock import Mock

import hf_kg
from hf_kg.hub import locations
from hf_kg.inference import DocumentAnnotator


def test_annotator_resolves_hub_model_once(toy_extractor, monkeypatch):
    monkeypatch.setattr(locations, "snapshot_download", download := Mock(return_value=str(toy_extractor)))
    annotator, document = DocumentAnnotator(["me/toy"]), hf_kg.Document("岑澜任职于青禾堂。")
    annotator.compute_fingerprint(document)
    assert next(annotator.annotate([document])).relations
    download.assert_called_once()


def test_pin_model_revision_keeps_local_names(toy_extractor):
    names = ["en", str(toy_extractor)]
    assert list(map(locations.pin_model_revision, names)) == names
