"""From datasets, dictionaries and arrays to the matrices that models learn from."""
