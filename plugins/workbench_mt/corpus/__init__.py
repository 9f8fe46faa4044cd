"""From raw files to a corpus: read, normalise, tokenise, filter and split into subwords."""
