import re

import pytest

from hf_kg.app.messages import _REPLACEMENTS, replace_cli_options


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("a.txt:3: is corrupt. Pass --encoding, or save it as UTF-8.", "a.txt:3: is corrupt. Save it as UTF-8."),
        ("Bad record. Correct it, or name its format with --format.", "Bad record. Correct it"),
        ("It has 100 lines; if each is a text, pass --format lines", "It has 100 lines"),
        ("--schema has the label 'x', which no document has", "Schema has the label 'x', which no document has"),
        ("my --schema.txt: has no label '--annotated. --x'", "my --schema.txt: has no label '--annotated. --x'"),
        ("The export is empty. Run `hf-kg build`. Then retry.", "The export is empty. Then retry."),
    ],
)
def test_replace_cli_options_removes_options_and_commands(message, expected):
    assert replace_cli_options(message) == expected


def test_each_pattern_occurs_in_library_source(pytestconfig):
    paths = [path for path in pytestconfig.rootpath.glob("hf_kg/**/*.py") if path.parent.name not in ("app", "cli")]
    source = "\n".join(path.read_text(encoding="utf-8") for path in paths)
    # The task name and the list of choices are interpolated at run time.
    assert [key for key in _REPLACEMENTS if not re.search(re.sub(r"(ext|cls|\.\{200,\})$", "", key), source)] == []
