"""Commands that calibrate, teach a shade and grade files."""
