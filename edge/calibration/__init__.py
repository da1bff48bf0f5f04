"""What a station knows of its camera, lamps and belt."""
