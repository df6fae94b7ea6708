"""The objects that users hold. They tie the steps together and contain no mathematics."""
