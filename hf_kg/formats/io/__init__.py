"""Format-independent access to bytes, text, tables, JSON records and tokens."""
