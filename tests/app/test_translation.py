import re
from string import Formatter

from hf_kg.app import examples
from hf_kg.app.translation import load_catalog, map_static_text

UNTRANSLATED = {"hf_kg", "Schema", "JSON", "GraphML", "RDF (Turtle)", *examples.GRAPH_LANGUAGES}


def list_field_names(template):
    return sorted(name for _, name, _, _ in Formatter().parse(template) if name)


def test_catalog_covers_components_and_macros(app, pytestconfig):
    texts = set()
    for component in app.blocks.values():
        map_static_text(component, lambda text: texts.add(text) or text)
    for path in pytestconfig.rootpath.glob("hf_kg/app/**/*"):
        if path.suffix in (".py", ".html"):
            texts.update(re.findall(r'\b(?:_|translate|show_status)\(\s*"([^"]+)"', path.read_text(encoding="utf-8")))
    model_titles = {"bilstm-crf", "cnn", "uie", "distmult", "bilstm-crf + cnn"}
    assert texts - load_catalog().keys() - UNTRANSLATED - model_titles - {""} == set()


def test_translations_keep_replacement_fields():
    assert [
        text for text, chinese in load_catalog().items() if list_field_names(text) != list_field_names(chinese)
    ] == []
