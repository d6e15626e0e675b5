"""Where guidance comes from when the data has little or none."""
