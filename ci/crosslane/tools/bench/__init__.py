"""The bundled library against portable C and its peers."""
