"""How large a job may be. Past these, ututil refuses at once."""

MAX_TENSOR_BYTES = 4 << 30
MAX_CASE_BYTES = 16 << 30
MAX_DIMENSIONS = 32
MAX_BLOCK_DIM = 65_535
MAX_CASES_PER_FILE = 100_000
