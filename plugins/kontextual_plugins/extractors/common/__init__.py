"""The old names of two modules of `reading`, for as long as the PDF reader uses them."""
