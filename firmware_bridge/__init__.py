"""The serial protocol, the host link and the controller firmware."""
