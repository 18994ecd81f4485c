"""Layout assignment: deciding which thread holds which elements of a tile, and writing that on the ops."""
