"""Parsing a rules file, and the alias tables that it references, into plain settings that ``Rules`` validates."""

import re
import warnings
from pathlib import Path

from hf_kg.common.strict_yaml import load_yaml
from hf_kg.errors import InputError, InputWarning, Location
from hf_kg.formats.io.tables import read_rows
from hf_kg.formats.io.text import read_text

_NAME_HEADER = re.compile("(canonical|standard|preferred|full)(name)?|name|entity|名称|(标准|规范|实体)名称?|全称|实体")
_ALIAS_HEADER = re.compile(r"(alias(es)?|synonyms?|abbreviations?|variants?|别名|别称|简称|同义词)\d*")
_ALIAS_SEPARATOR = re.compile("[;；|、\r\n]")


def read_settings(path: Path) -> object:
    """Return the content of the rules file with its alias tables inlined, so that a graph can store all of it."""
    settings = load_yaml(read_text(path), path)
    types = settings.get("types") if isinstance(settings, dict) else None
    for section in (settings, *(types.values() if isinstance(types, dict) else ())):
        if isinstance(section, dict) and isinstance(table_name := section.get("aliases"), str) and table_name:
            if not Path(table_name).suffix:
                hint = "Write `name: [alias, alias]` with ASCII punctuation, or name a .csv, .tsv or .xlsx file"
                raise InputError(f"aliases is {table_name!r}", hint, location=path)
            section["aliases"] = _read_alias_table(path.parent / table_name)
    return settings


def _read_alias_table(path: Path) -> dict[str, list[str]]:
    """Return the aliases of each name. A header is required, because both column orders are common."""
    rows = ((line, [cell.strip() for cell in cells]) for line, cells in read_rows(path))
    for _, header in rows:
        titles = [re.sub(r"[\W_]", "", cell).lower() for cell in header]
        name_column = next((index for index, title in enumerate(titles) if _NAME_HEADER.fullmatch(title)), None)
        alias_columns = [index for index, title in enumerate(titles) if _ALIAS_HEADER.fullmatch(title)]
        if name_column is not None and alias_columns:
            break
    else:
        raise InputError("The alias table has no header", "Name its columns `name` and `alias`", location=path)
    if ignored := [cell for index, cell in enumerate(header) if cell and index not in (name_column, *alias_columns)]:
        warnings.warn(f"{path}: these columns are ignored: {', '.join(ignored)}", InputWarning, stacklevel=2)
    aliases_by_name: dict[str, list[str]] = {}
    for line, cells in rows:
        location = Location(str(path), line)
        if len(cells) > len(header):
            hint = "Separate aliases with | in one cell, and double-quote a name that contains the delimiter"
            raise InputError("The row has more cells than the header", hint, location=location)
        cells += [""] * (len(header) - len(cells))
        parts = [part for index in alias_columns for part in _ALIAS_SEPARATOR.split(cells[index])]
        name, aliases = cells[name_column], [part.strip() for part in parts if part.strip()]
        if aliases and not name:
            raise InputError(f"The alias {aliases[0]!r} has no name", "Fill in the name column", location=location)
        if name and cells != header:
            aliases_by_name.setdefault(name, []).extend(aliases)
    return aliases_by_name
