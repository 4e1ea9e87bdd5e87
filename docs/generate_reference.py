"""Write the Python and command-line references from the docstrings. `make reference` runs this."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

import hf_kg
from hf_kg.cli import app

NOTICE = "`make reference` generates this page from the source."


def format_docstring(docstring: str) -> str:
    """Convert the sections of a Google-style docstring to Markdown."""

    def format_section(match: re.Match[str]) -> str:
        entries = [" ".join(entry.split()) for entry in re.split(r"\n(?=\S)", textwrap.dedent(match[2]).strip())]
        if match[1] in ("Returns", "Yields"):
            return f"**{match[1]}:** {' '.join(entries)}\n"
        return f"**{match[1]}**\n\n" + "".join(re.sub(r"^([^:]+):", r"- `\1`:", entry) + "\n" for entry in entries)

    sections = r"^(Args|Attributes|Returns|Yields|Raises):\n((?:    .*\n?)+)"
    return re.sub(sections, format_section, docstring, flags=re.MULTILINE).replace("``", "`").strip()


def is_constructor(node: ast.stmt) -> bool:
    return isinstance(node, ast.FunctionDef) and node.name == "__init__"


def format_definition(node: ast.stmt, prefix: str, heading: str) -> Iterator[str]:
    """Yield the Markdown blocks of a public function, or of a class and its public methods."""
    if not isinstance(node, ast.ClassDef | ast.FunctionDef) or (node.name[0] == "_" and not is_constructor(node)):
        return
    yield f"{heading} {prefix}.{node.name}".removesuffix(".__init__") + "()" * is_constructor(node)
    if isinstance(node, ast.FunctionDef):
        parameters = re.sub(r"^(self|cls)(, )?", "", ast.unparse(node.args))
        yield f"```text\n({parameters}) -> {ast.unparse(node.returns)}\n```"
    if docstring := ast.get_docstring(node):
        yield format_docstring(docstring)
    if isinstance(node, ast.ClassDef):
        for member in node.body:
            yield from format_definition(member, node.name, "###")


def render_python_reference() -> str:
    blocks = ["# Python reference", NOTICE]
    for name in hf_kg.__all__:
        value = getattr(hf_kg, name)
        bases = [base for base in getattr(value, "__mro__", [value]) if base.__module__.startswith("hf_kg")]
        node, *base_nodes = (ast.parse(inspect.getsource(base)).body[0] for base in bases)
        node.body += [member for base in base_nodes for member in base.body[1:] if not is_constructor(member)]
        blocks += format_definition(node, "hf_kg", "##")
    return "\n\n".join(blocks) + "\n"


def format_command(command: Any, name: str) -> Iterator[str]:
    """Yield the Markdown blocks of a command and its subcommands."""
    yield f"## {name}"
    yield inspect.cleandoc(command.help or "")
    rows = ["| Argument or option | Default | Meaning |", "|---|---|---|"]
    for parameter in command.params:
        if not getattr(parameter, "hidden", False):
            is_option = parameter.param_type_name == "option"
            flags = ", ".join(parameter.opts + parameter.secondary_opts) if is_option else parameter.name.upper()
            default = "required" if parameter.required else parameter.default or ""
            rows.append(f"| `{flags}` | {default} | {' '.join((parameter.help or '').split()).replace('|', r'\|')} |")
    if len(rows) > 2:
        yield "\n".join(rows)
    for subcommand_name, subcommand in getattr(command, "commands", {}).items():
        yield from format_command(subcommand, f"{name} {subcommand_name}")


def render_pages() -> dict[Path, str]:
    """Return the content of each reference page by its path."""
    commands = ["# Command-line reference", NOTICE, *format_command(typer.main.get_command(app), "hf-kg")]
    return {
        Path(__file__).with_name("reference-python.md"): render_python_reference(),
        Path(__file__).with_name("reference-cli.md"): "\n\n".join(commands) + "\n",
    }


if __name__ == "__main__":
    for path, content in render_pages().items():
        path.write_text(content, encoding="utf-8")
