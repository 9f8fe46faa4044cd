"""Machine translation for the workbench: corpora, lexicons, neural models, n-grams and scores."""
