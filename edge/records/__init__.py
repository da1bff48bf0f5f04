"""What the station keeps of every part, and how it is read back."""
