"""Who is sampled and when, with which label, and in which split."""
