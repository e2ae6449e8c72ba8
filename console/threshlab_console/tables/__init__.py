"""Reads tables as people and programs save them: CSV, TSV, plain columns and spreadsheets."""

from threshlab_console.tables.read import read_table
from threshlab_console.tables.table import Column, Table

__all__ = ["Column", "Table", "read_table"]
