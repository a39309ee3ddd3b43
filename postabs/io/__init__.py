"""Files and spreadsheets in; folders and sheets out."""
