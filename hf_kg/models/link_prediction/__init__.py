"""Knowledge graph embedding models, which rank the missing head, relation or tail of a triple."""
