"""How the items hang together, from the answers alone: copies, sets of dependent items, and several traits."""
