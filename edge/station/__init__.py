"""The real-time loop, on a camera, a link and a clock that are passed in."""
