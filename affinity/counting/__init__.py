"""Visits to audience sizes and shared users, on Spark."""
