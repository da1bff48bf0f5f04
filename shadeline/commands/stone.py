"""Commands that train the stone sorter."""
