"""Plots and HTML pages. They are functions of tables and draws, and know no sampler."""
