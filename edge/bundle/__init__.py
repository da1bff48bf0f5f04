"""The format of a signed bundle: its archive, its signature and whom a station trusts."""
