"""The scores of the systems. `table.py` lists them."""
