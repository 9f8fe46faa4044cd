"""The processes that execute runs, and the means to control them."""
