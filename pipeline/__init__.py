"""Everything between an extract and its report, with no orchestrator in it."""
