"""A line without hardware: raw frames from physics, and a belt that runs the real firmware."""
