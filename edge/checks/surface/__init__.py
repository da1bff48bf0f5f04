"""The surface check, which finds holes, spots, streaks and cracks at full resolution."""
