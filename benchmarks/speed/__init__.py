"""The timed cases, their peers, and the means of measuring them."""
