"""What the skip-gram trainers and the searches are made of."""
