"""Case files of every format, and the one record that they all become."""
