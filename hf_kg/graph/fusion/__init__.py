"""Entity resolution: deciding which mentions refer to the same entity.

A *form* is the key under which a name is matched across texts: a hash of its normalized type and name, and also of
the text if the name is local to it. ``within_text`` assigns a form to each mention. ``blocking`` collects the forms
that may corefer, ``inference`` links them, and ``across_texts`` groups linked forms into entities.
"""
