"""The vendor's high-level library."""
