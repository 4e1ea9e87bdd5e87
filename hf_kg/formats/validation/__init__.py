"""Validation and repair of parsed annotations."""
