"""The steps behind action.yml."""
