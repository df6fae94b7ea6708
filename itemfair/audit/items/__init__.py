"""The statistics of an audit from raw scores. Effects are in score points; positive favours the focal group."""
