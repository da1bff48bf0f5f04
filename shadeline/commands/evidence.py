"""Commands that read what a station recorded."""
