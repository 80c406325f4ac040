"""One module for each format. Those of text have `recognise`, `describe` and `parse`: see docs/inputs.md."""
