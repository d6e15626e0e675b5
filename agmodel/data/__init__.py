"""Examples, the files that hold them, and the tensors made from them."""
