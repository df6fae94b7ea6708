"""What item features explain."""
