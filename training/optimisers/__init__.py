"""Population optimisers on one shared loop. `search.minimise` is the way in."""
