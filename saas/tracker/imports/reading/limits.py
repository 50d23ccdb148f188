"""How much one import takes."""

FILE_BYTES = 100 * 2**20
ROWS = 200_000
# Rows of quoted, empty cells. Blank lines are not counted.
EMPTY_ROWS = 20_000
COLUMNS = 5_000
# Bounds the memory that one row, or a quote that never closes, can take. Freehold's own
# export holds a whole thread in one cell, so only FILE_BYTES bounds its rows.
ROW_CHARACTERS = 5_000_000
WORKBOOK_CELLS = 2_000_000
# The header is looked for, and columns are recognised, in this many rows.
SAMPLE_ROWS = 50
# How many distinct statuses, priorities and people the preview lists.
LISTED_VALUES = 100
# An issue's imported fields: how many, the length of a name, and names and values together.
FIELDS = 500
FIELD_NAME_LENGTH = 100
FIELD_CHARACTERS = 100_000
