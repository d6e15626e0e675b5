"""Run folders: their format, opening one, and finding them. Torch loads only with weights."""
