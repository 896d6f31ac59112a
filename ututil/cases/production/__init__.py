"""The tests that production operators come with: TTK's csv, ATK's json and `tests/assets/golden.py`."""
