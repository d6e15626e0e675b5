"""Pretrained models from the Hugging Face Hub or a folder. Their libraries load only on use."""
