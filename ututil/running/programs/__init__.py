"""Running a program with its own main(): for `ututil exec`, and for a sample that `ututil run` finds."""
