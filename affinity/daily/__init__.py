"""Daily operation: each day is reduced once to pseudonymous visits, and windows of days are counted from those."""
