"""Word alignment, and the bilingual lexicon that is drawn from it."""
