"""Signed bundles: their format, their installation, and the job that a station runs."""
