"""Teaching the surface check."""
