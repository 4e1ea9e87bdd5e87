"""Rewrites the library's messages, which name command-line options, in terms of the page's controls."""

import re

_ANNOTATED_CHECKBOX = "“Use the files' own annotations”"
# Patterns for the library's message text, applied in order.
_REPLACEMENTS = {
    r"Pass --annotated, or `remove`.*": f"Select {_ANNOTATED_CHECKBOX}, or rename the file",
    r"--annotated": _ANNOTATED_CHECKBOX,
    r"Pass --text-column with one of": "Set “Text column” to one of",
    r"Pass one of these as --text-column": "Set “Text column” to one of",
    r"with --text-column": "in “Text column”",
    r"--schema": "Schema",
    r"--task_type ext": "the task “Spans and relations”",
    r"--task_type cls": "the task “Text classes”",
    r"--doccano_file": "the file",
    r"Name its format with --format, .*": "Upload text, Markdown, HTML, PDF, Word, a table or JSON lines.",
    r"Train a model and pass it with --model": "The starters read English and Chinese",
    r"Use an id from `query`.*": "Open an edge in the graph to see its ID",
    r", an alias, or its id from `query`": " or an alias",
    r"`review GRAPH decisions` lists them": "The Graph tab lists them under Decisions",
    r"`hf-kg review` lists edges to check": "Accept some edges first",
    r"Choose from: .{200,}": "Select one from the list",
}
# Quoted values and the location, which ends at the first ": ", are user text, which is never rewritten.
_USER_TEXT = re.compile(r"""(^.*?: |(?<!\w)'[^']*'|"[^"]*")""")
_COMMAND = re.compile(r"(?<![\w-])--[a-z]|\bhf-kg |\bpip install")
_CLAUSE_BOUNDARY = re.compile(r"(\. |\? |; |, or |, and )")


def replace_cli_options(message: str) -> str:
    """Replace CLI options in ``message`` with UI control names, and remove clauses about unmapped options."""
    user_texts: list[str] = []

    def mask_user_text(match: re.Match[str]) -> str:
        # A message without a location can have its first ": " after an option.
        if match[0].endswith(": ") and not re.search(r"\.\w+(:\d+)?: $", match[0]):
            return match[0]
        user_texts.append(match[0])
        return f"\0{len(user_texts) - 1}\0"

    masked_message = _USER_TEXT.sub(mask_user_text, message.replace("\0", ""))
    for pattern, replacement in _REPLACEMENTS.items():
        masked_message = re.sub(pattern, replacement, masked_message)
    return re.sub(r"\0(\d+)\0", lambda match: user_texts[int(match[1])], _remove_command_clauses(masked_message))


def _remove_command_clauses(message: str) -> str:
    """Remove the clauses that match ``_COMMAND``, except the first clause, which states the error."""
    result, *parts = _CLAUSE_BOUNDARY.split(message)
    pending_boundary = ""
    for boundary, clause in zip(parts[::2], parts[1::2], strict=True):
        if _COMMAND.search(clause):
            pending_boundary = boundary if boundary in (". ", "? ") else pending_boundary
        else:
            result += pending_boundary + clause[:1].upper() + clause[1:] if pending_boundary else boundary + clause
            pending_boundary = ""
    return result + pending_boundary.strip().removesuffix(".")
