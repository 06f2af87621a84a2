"""Word 97 to 2003. Names of structures are those of the [MS-DOC] specification."""
