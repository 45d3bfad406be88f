"""The generator behind mkcorpus.py. It imports nothing of tokenbook, which it is to check."""
