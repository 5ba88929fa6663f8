"""What a model reads of a sample. It is fitted on training patients, and applied to any samples."""
