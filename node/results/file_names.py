"""The files in a revision's folder."""

BUNDLE = "bundle.json"
SUMMARY = "summary.png"
SUMMARY_INSTANCE = "summary.dcm"
PREVIEW = "preview.jpg"
WRAPPED_SOURCE = "source.dcm"
B_SCANS = "b-scans.csv"
LABELS = "labels.png"
REPORT = "report.dcm"
SEGMENTATION = "segmentation.dcm"
REJECTION_NOTE = "rejection-note.dcm"
PDF = "visit.pdf"
EDITING_STATE = "editing-state.npz"  # of no use without the originals
