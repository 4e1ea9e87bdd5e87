"""One module for each tab: ``add_tab`` creates its components, and the other functions handle their events.

The parameter names and docstrings of the handlers that have an ``api_name`` are part of the HTTP API.
"""
