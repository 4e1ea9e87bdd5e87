"""Type aliases that several packages use."""

from os import PathLike

StrPath = str | PathLike[str]
