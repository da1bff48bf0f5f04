"""What the station tells the outside: its log, systemd and the status page."""
