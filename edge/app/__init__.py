"""A whole station: station.toml, the wiring of its parts, its threads and its service."""
