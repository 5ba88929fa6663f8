"""The torch modules of the networks, and their training loop."""
