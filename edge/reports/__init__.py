"""What is read from the records: reports and replay."""
