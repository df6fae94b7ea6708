"""The item response models of an audit. Effects are in score points; positive favours the focal group."""
