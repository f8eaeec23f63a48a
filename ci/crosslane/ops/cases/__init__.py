"""Seeded inputs with stable, readable ids: the makers that operations share."""
