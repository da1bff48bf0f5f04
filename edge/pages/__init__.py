"""The look that the status page and the reports share. Imports no numpy."""
