"""What Python programs call. `ututil` exports it."""
