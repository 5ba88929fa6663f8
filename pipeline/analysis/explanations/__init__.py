"""What drives a model's risks: for one sample, and over the test patients."""
