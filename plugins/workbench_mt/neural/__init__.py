"""Pre-training, fine-tuning and decoding of Transformer translation models."""
