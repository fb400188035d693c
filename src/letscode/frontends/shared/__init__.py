"""What any terminal frontend needs, whatever draws it."""
