"""Block formats and GGUF files."""
