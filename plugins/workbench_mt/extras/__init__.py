"""Installing the libraries that pip alone cannot."""
