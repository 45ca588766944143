"""Histograms of oriented gradients and a linear SVM, as in Dalal and Triggs and Vázquez et al."""
