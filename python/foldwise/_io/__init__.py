"""Files and objects in, tables out."""
