"""Seeded operator-like captures with planted communities."""
