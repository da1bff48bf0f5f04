"""The running station: capture, inspection and output."""
