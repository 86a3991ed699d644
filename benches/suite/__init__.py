"""The benchmark suite, which writes the tables of docs/speed.md. Run it as ``python -m benches.suite``."""
