"""Filtered ranking, calibration and reports."""
