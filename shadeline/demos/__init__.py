"""The demos: each makes its own data, trains, runs and scores."""
