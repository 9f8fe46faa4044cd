"""What the command line and the terminal interface both show, as Rich renderables."""
