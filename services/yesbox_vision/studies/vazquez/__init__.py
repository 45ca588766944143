"""Vázquez, Xu, Ramos, López and Ponsa, "Weakly supervised automatic annotation of pedestrian
bounding boxes" (2013): Figures 4, 5 and 6.
"""
