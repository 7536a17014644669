"""Labels and probabilities in; metrics, calibration and comparisons out."""
