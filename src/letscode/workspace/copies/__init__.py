"""Running a command in a throwaway copy of the project, in which some files are different."""
