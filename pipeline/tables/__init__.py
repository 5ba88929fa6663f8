"""The tables that are the same whatever the source and the task: the common tables, codes and contexts."""
