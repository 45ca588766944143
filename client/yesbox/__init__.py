"""Say yes or no; get a labelled dataset and a detector."""
