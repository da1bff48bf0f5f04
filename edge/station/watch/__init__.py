"""The cross-checks: the camera, the encoder, the sensors and the references, each by another."""
