"""Teaching a shade."""
