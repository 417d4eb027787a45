"""Another name for parts of `ados`."""
