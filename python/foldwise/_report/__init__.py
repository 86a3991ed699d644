"""Reports as single HTML files, and summaries for notebooks. Only the reports load matplotlib and plotly."""
