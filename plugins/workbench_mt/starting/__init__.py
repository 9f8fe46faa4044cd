"""Ways to start: the demo, a recipe for your own files, and the built-in recipes."""
