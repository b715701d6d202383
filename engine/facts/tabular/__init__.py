"""Facts from CSV files and workbooks, as people keep them."""
