"""Test a method or a dataset against its contract."""
