"""Methods that estimate mass and material properties."""
