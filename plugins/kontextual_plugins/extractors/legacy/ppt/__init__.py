"""PowerPoint 97 to 2003. Names of records are those of the [MS-PPT] specification."""
