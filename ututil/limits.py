"""How large a job may be. Past these, ututil refuses at once."""

MAX_TENSOR_BYTES = 4 << 30
MAX_CASE_BYTES = 16 << 30
MAX_DIMENSIONS = 32
MAX_BLOCK_DIM = 65_535
MAX_CASE_FILE_BYTES = 256 << 20
MAX_CASES_PER_FILE = 20_000
MAX_SHIPPED_BYTES = 1 << 30  # the files of one case that go to a cluster
MAX_WORKERS = 512
MAX_TIMEOUT = 30 * 24 * 3600
