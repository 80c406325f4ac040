"""Result folders and the daily store: the only code that knows file systems."""
