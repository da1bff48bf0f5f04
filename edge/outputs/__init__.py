"""Adapters that tell the outside what the line does: the log, systemd and the PLC."""
