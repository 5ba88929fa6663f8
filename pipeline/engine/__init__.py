"""The output folder: manifests, keys, and publishing whole or not at all."""
