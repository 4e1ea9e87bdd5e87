"""One module for each document format. ``registry.Format`` describes the functions that they define."""
