"""Test sets; BLEU and chrF, with statistics by sentence."""
