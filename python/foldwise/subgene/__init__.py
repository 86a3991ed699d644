"""Below the gene: the usage of exons and transcripts, and methylation."""
