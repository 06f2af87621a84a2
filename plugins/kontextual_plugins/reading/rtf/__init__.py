"""Rich Text Format. `reader.add_rtf` also serves formats that carry RTF inside them."""
