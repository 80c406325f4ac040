"""Questions that a result or a store can answer."""
