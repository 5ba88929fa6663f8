"""Vectors of patient-days and of patients, and how well they and the embeddings find what is alike."""
