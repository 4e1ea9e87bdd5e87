"""Infrastructure that every layer uses: atomic writes, progress, terminal output and spelling hints."""
