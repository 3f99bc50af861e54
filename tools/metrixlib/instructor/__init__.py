"""What only an instructor needs. Like every folder of this name, it is left out of a handout."""
