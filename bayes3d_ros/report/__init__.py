"""Pictures, tables and pages about models and detections."""
