"""What every part stands on: errors, durable writes, locks, documents and workers."""
