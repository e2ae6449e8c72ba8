"""Data on its way out, as tables and reports, and on its way in from the MLP toolbox."""

from threshlab_console.reports.csv_export import export_csv
from threshlab_console.reports.files import ExistsError, Written
from threshlab_console.reports.mlp.importing import import_mlp, read_mlp
from threshlab_console.reports.mlp.labels import Labels
from threshlab_console.reports.mlp.writing import export_mlp
from threshlab_console.reports.page.writing import write_report
from threshlab_console.reports.selection import Selection

__all__ = [
    "ExistsError",
    "Labels",
    "Selection",
    "Written",
    "export_csv",
    "export_mlp",
    "import_mlp",
    "read_mlp",
    "write_report",
]
