"""Commands that pack, send and choose bundles."""
