"""HTML, as pages, books, mails and feeds hold it."""
