"""Image collections as they are kept and published: splits, classes and masks."""
