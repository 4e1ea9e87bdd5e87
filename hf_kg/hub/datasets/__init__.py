"""Dataset builders for the Hugging Face Hub."""
