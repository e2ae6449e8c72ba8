"""The MLP toolbox's trial and threshold files (Grassi & Soranzo 2009), written and read."""
