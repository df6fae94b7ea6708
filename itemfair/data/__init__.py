"""Responses, file readers, bundled data and the simulator."""
