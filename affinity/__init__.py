"""Website communities from access logs, after Liu and Ansari (2014)."""
