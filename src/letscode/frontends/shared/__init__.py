"""What any terminal frontend needs, whatever draws it. The public API exports these."""
