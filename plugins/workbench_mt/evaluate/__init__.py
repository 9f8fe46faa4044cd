"""BLEU and chrF, with statistics by sentence."""
