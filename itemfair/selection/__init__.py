"""What the answers ask of the model: copies, direction, scales, sets, guessing, skew and random responders."""
