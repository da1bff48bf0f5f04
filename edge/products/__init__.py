"""What a station holds and runs: products, their specifications, jobs and rollback."""
