"""Embeddings, risk models and metrics: arrays in, arrays out.

Import from the modules themselves. Nothing is imported here, so that reading metrics never costs a load of torch.
"""
