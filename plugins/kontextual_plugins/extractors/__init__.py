"""Built-in extractors: one module or package for each family of formats."""
