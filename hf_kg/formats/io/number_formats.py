"""Rendering of a spreadsheet cell's value with its number format."""

import re
from decimal import ROUND_HALF_UP, Decimal, localcontext

_TOKEN = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|(?P<code>.)'
)
_PLACEHOLDERS = "0#?"
# General, text, scientific and fraction formats, and formats with conditions or scaling commas.
_UNSUPPORTED = re.compile(r"General|@|[0#?][Ee][-+]|[#?]/|\[[<>=]|[0#],+(?![,0#?])", re.IGNORECASE)


def format_cell(value: object, number_format: str | None) -> str:
    """Return the displayed text of a number or Boolean. Dates are returned in ISO format."""
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, int | float):
        return "" if value is None else value if isinstance(value, str) else str(value).removesuffix(" 00:00:00")
    sections = (number_format or "").split(";")
    has_negative_section = value < 0 and len(sections) > 1
    section = sections[has_negative_section]
    if _UNSUPPORTED.search(section) or not any(placeholder in section for placeholder in _PLACEHOLDERS):
        return str(int(value) if float(value).is_integer() else value)
    return ("-" if value < 0 and not has_negative_section else "") + _format_number(Decimal(str(abs(value))), section)


def _format_number(number: Decimal, section: str) -> str:
    tokens = [(match[match.lastgroup], match.lastgroup) for match in _TOKEN.finditer(section) if match.lastgroup]
    texts = [text for text, _ in tokens]
    codes = "".join(text for text, group in tokens if group == "code")
    indices = [index for index, (text, group) in enumerate(tokens) if group == "code" and text in f"{_PLACEHOLDERS}.,"]
    if not indices:
        return "".join(texts)
    integer_codes, _, fraction_codes = "".join(texts[index] for index in indices).partition(".")
    with localcontext(rounding=ROUND_HALF_UP):
        grouping = "," if "," in integer_codes else ""
        digits = f"{number * 100 ** codes.count('%'):{grouping}.{len(fraction_codes)}f}"
    integer, _, fraction = digits.partition(".")
    fraction = fraction.rstrip("0").ljust(fraction_codes.count("0"), "0")
    digits = integer.zfill(integer_codes.count("0")) + (f".{fraction}" if fraction else "")
    # Literals may separate the digits, as in 000-0000. The first placeholder takes the remaining digits.
    for index in reversed(indices[1:]):
        texts[index], digits = digits[-1:], digits[:-1]
    texts[indices[0]] = digits
    return "".join(texts)
