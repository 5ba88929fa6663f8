"""What models make of a sample's windows: group counts and dense features."""
