"""Give structure to pages that only say where their words stand: PDFs and scans.

| Stage | Takes | Gives |
|---|---|---|
| The extractor, or `scans` | A page's glyphs or pixels | `Page`: words and what is drawn |
| `lines` | Words | `Piece`s: the stretches of a line with no wide gap |
| `regions` | Pieces and the drawing | `Regions`: margins, figures, ruled tables, columns in order |
| `blocks` | Regions | `Sheet`: each column's `Text`s and `Grid`s |
| `roles`, `headings` | All sheets | The kind and level of each text |
| `joining` | All sheets | One block of what runs over a column or a page |
| `writing` | All sheets | The document |
"""
