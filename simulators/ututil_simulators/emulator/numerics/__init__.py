"""The arithmetic that instructions share."""
