"""The C++ compiler: finding it, caching its work, and reading what it says."""
