import pytest

from tests.graph.helpers import build_graph
from tests.graph.suggestions.helpers import make_documents


@pytest.fixture
def graph(tmp_path):
    """Return an identical graph for every test, so that the cached suggester is trained once."""
    return build_graph(tmp_path, *make_documents(), rules="symmetric: [spouse]\ninverse: {lives_in: home_of}")
