"""The ``extractor`` architecture: entities, relations and classes from one encoder pass per window."""
