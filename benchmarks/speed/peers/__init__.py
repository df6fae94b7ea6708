"""Programs that do the same work with other tools. Each runs in a process of its own."""
