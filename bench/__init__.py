"""The command line, protocol schema, tasks, runner, cache and tracking."""
