"""Training the stone sorter."""
