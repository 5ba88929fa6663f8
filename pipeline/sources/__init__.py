"""The formats of extracts, one `Source` each, and the stages that read the user's files."""
