"""CSV and JSON records, and the masses and measurements in them."""
