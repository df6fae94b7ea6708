"""What follows from the draws: anchors, flags, effect sizes, verdicts and explanations."""
