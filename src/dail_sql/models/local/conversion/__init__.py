"""Convert a safetensors checkpoint to a quantized GGUF file."""
