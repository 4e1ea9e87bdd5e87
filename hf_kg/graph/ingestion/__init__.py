"""Reading, annotating and storing the documents of a build."""
