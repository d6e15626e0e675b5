"""Decoding with a trained model: single traces, scores, and accuracy by length."""
