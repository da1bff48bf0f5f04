"""Forward passes of the trained models."""
