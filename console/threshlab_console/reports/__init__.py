"""Data on its way out, as tables and reports, and on its way in from the MLP toolbox."""

from threshlab_console.reports.csv_export import export_csv
from threshlab_console.reports.files import ExistsError, Written
from threshlab_console.reports.selection import Selection

__all__ = ["ExistsError", "Selection", "Written", "export_csv"]
