"""An ensemble made into one model: distilled, and on request exported to ONNX with int8 weights."""
