from docs.generate_reference import format_docstring, render_pages


def test_reference_pages_match_the_source():
    stale_pages = [path.name for path, content in render_pages().items() if path.read_text("utf-8") != content]
    assert stale_pages == [], "Run `make reference`"


def test_docstring_sections_become_markdown():
    docstring = "Add.\n\nArgs:\n    x: The first\n        term.\n    y: The second.\n\nReturns:\n    The ``sum``."
    expected = "Add.\n\n**Args**\n\n- `x`: The first term.\n- `y`: The second.\n\n**Returns:** The `sum`."
    assert format_docstring(docstring) == expected
