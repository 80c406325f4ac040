"""Log files in, (user, site, time, bytes) out."""
