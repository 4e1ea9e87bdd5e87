"""The SQLite database of a graph, and its migrations. ``schema.sql`` and ``derived.sql`` define the tables.

The *primary* tables hold texts, documents, rules and review decisions. The *derived* tables can be rebuilt from them.
"""
