"""How a functions file becomes a build: its sources, the generated code, and their check."""
