"""Reading a user's CSV, Parquet or Excel file into typed columns."""
