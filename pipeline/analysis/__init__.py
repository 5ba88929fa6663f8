"""What is made of fitted models: evaluation, explanations, similarity, comparison and risk lists."""
