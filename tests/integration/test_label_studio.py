"""Read the exports that Label Studio's converter generates from the ``label-studio`` output.

These tests are skipped unless ``HF_KG_LABEL_STUDIO_ENV`` names a virtual environment with label-studio-sdk.
"""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from hf_kg import Document, Entity, InputError, InputWarning, read, write
from hf_kg.formats import read_annotated

pytestmark = pytest.mark.skipif("HF_KG_LABEL_STUDIO_ENV" not in os.environ, reason="HF_KG_LABEL_STUDIO_ENV is not set")

CONFIG = """<View>
<Text name="text" value="$text"/>
<Labels name="label" toName="text"><Label value="Book Author"/><Label value="ORG"/></Labels>
<Choices name="class" toName="text"><Choice value="jobs"/></Choices>
</View>"""
CONVERT_SCRIPT = """
import sys
from label_studio_sdk.converter import Converter
config, tasks, output = sys.argv[1:]
for name in ("JSON_MIN", "CSV", "CONLL2003"):
    Converter(config, output).convert(tasks, f"{output}/{name}", name, is_dir=False)
"""
VALIDATE_SCRIPT = """
import json, sys
from label_studio_sdk.label_interface import LabelInterface
for task in json.load(open(sys.argv[2])):
    print(LabelInterface(sys.argv[1]).validate_prediction(task["predictions"][0]))
"""
DOCUMENT = Document(
    "Ida Marsh joined Fernway", [Entity(0, 9, "Book Author"), Entity(17, 24, "ORG")], id=1, classes=["jobs"]
)


def run_sdk_script(program, *arguments):
    python = Path(os.environ["HF_KG_LABEL_STUDIO_ENV"], "bin", "python")
    return subprocess.run([python, "-c", program, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module", params=[("text", "label", "class"), ("Body", "who", "desk")], ids=["default", "custom"])
def export_directory(request, tmp_path_factory):
    """The converter's output for one annotated and one unannotated task, with these field and control names."""
    directory, (field, labels_control, choices_control) = tmp_path_factory.mktemp("export"), request.param
    write([DOCUMENT], path := directory / "tasks.json", "label-studio")
    (task,) = json.loads(path.read_text())
    task["data"], task["annotations"][0]["id"] = {field: DOCUMENT.text}, 1
    config = CONFIG.replace("$text", f"${field}")
    for old, new in (("label", labels_control), ("class", choices_control)):
        config = config.replace(f'name="{old}"', f'name="{new}"')
        for result in task["annotations"][0]["result"]:
            result["from_name"] = result["from_name"].replace(old, new)
    path.write_text(json.dumps([task, {"id": 2, "data": {field: "Ida stayed"}, "annotations": []}]))
    run_sdk_script(CONVERT_SCRIPT, config, path, directory)
    return directory


def test_json_min_is_read(export_directory):
    # An "unjudged document" is a task without a submitted annotation.
    with pytest.warns(InputWarning, match=r"unjudged document \(1\)"):
        assert read_annotated(export_directory / "JSON_MIN/result.json") == [DOCUMENT]


def test_conll_is_read(export_directory):
    assert read(export_directory / "CONLL2003/result.conll")[0].entities == DOCUMENT.entities


def test_csv_export_raises_error_that_names_the_format(export_directory):
    with pytest.raises(InputError, match="Label Studio's CSV export"):
        read(export_directory / "CSV/result.csv")


def test_predictions_are_valid(tmp_path):
    predicted = replace(DOCUMENT, entities=[replace(entity, score=0.9) for entity in DOCUMENT.entities])
    write([predicted], tmp_path / "tasks.json", "label-studio")
    assert run_sdk_script(VALIDATE_SCRIPT, CONFIG, tmp_path / "tasks.json").split() == ["True"]
