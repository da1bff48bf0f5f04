"""From a trained model to a station: ONNX, packing, signing and sending."""
