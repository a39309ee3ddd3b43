"""Fine-tuning the reader and REToP's auxiliary model."""
