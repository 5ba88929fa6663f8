"""How the models do on test patients."""
