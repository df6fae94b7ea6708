"""Functions of draws and tables. Nothing here knows a sampler."""
