"""The shade check, for plain dyed fabric."""
