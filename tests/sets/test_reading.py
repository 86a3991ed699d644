import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest

import foldwise as fw

SETS = {"GO:01": ["7", "8", "9"], "cell cycle": ["8", "10"]}
LONG = pd.DataFrame([(name, int(gene)) for name, genes in SETS.items() for gene in genes], columns=["a", "b"])
ROWS = "".join(f"{name},{gene}\n" for name, gene in LONG.to_numpy())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.gmt", "GO:01\tna\t7\t8\t9\ncell cycle\t\t8\t10\n"),
        ("excel.txt", '\ufeffGO:01\t"a, b"\t7\t8 \t9\t8\r\n\t\t\r\n"cell cycle"\tna\t8\t10\t\t\r\n'),
        ("enrichr.gmt.gz", "GO:01\t\t7,1.0\t8,1.0\t9,0.5\t\ncell cycle\t\t8,1.0\t10,1.0\t\n"),
        ("a.gmx", "GO:01\tcell cycle\nna\tna\n7\t8\n8\t10\n9\n"),
        ("bare.csv", ROWS),
        ("headed.tsv", ("term,gene\n" + ROWS).replace(",", "\t")),
        ("semicolons.csv", ("Pathway,Entrez ID\n" + ROWS).replace(",", ";")),
        ("swapped.csv", LONG[["b", "a"]].to_csv(index=False, header=["gene_id", "go_id"])),
        ("numbered.csv", LONG.to_csv(header=["source", "target"])),
    ],
)
def test_files_as_people_save_them(tmp_path, name, text):
    (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith("gz") else text.encode())
    assert fw.read_gene_sets(tmp_path / name) == SETS


@pytest.mark.parametrize(
    "source",
    [
        {"GO:01": np.array([7, 8, 9, 9]), "cell cycle": (8.0, "10", np.nan)},
        pd.Series(SETS),
        LONG,
        pl.from_pandas(LONG),
        LONG.set_index("a"),
        LONG.assign(weight=1.5, padj=0.1).rename(columns={"a": "source", "b": "target"}),
        LONG.assign(collection="go")[["b", "collection", "a"]].rename(columns={"a": "geneset", "b": "genesymbol"}),
        pd.DataFrame({"Gene_set": "library", "Term": list(SETS), "Genes": list(map(";".join, SETS.values()))}),
    ],
)
def test_objects(source):
    assert fw.read_gene_sets(source) == SETS


def test_tables_in_other_containers(tmp_path):
    LONG.to_parquet(tmp_path / "sets.parquet")
    LONG.to_excel(tmp_path / "sets.xlsx", index=False, header=["set", "gene"])
    assert fw.read_gene_sets(tmp_path / "sets.parquet") == fw.read_gene_sets(tmp_path / "sets.xlsx") == SETS


def test_signed_weights_split_a_set():
    net = pd.DataFrame({"source": list("AAAB"), "target": list("xyzx"), "weight": [1, -1, 2, 1]})
    with pytest.warns(fw.Notice, match="split by"):
        assert fw.read_gene_sets(net) == {"A (+)": ["x", "z"], "A (-)": ["y"], "B": ["x"]}


def test_descriptions_are_kept_but_not_links(tmp_path):
    (tmp_path / "a.gmt").write_text("GO:01\tgrowth\t7\nB\thttps://example.org/B\t8\n")
    assert fw.read_gene_sets(tmp_path / "a.gmt").descriptions == {"GO:01": "growth"}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("a\tna\tx\na\tna\ty\n", "Line 2 .* repeats the set 'a'"),
        ("a na x y\n", "no tabs"),
        ("", "no gene sets"),
        (["x", "y"], "For one set"),
        ({"a": "TP53"}, "list of genes"),
        (LONG.assign(c=1), "needs a column 'set'"),
    ],
)
def test_bad_sets_are_refused(tmp_path, source, message):
    if isinstance(source, str):
        (tmp_path / "a.gmt").write_text(source)
        source = tmp_path / "a.gmt"
    with pytest.raises(fw.InputError, match=message):
        fw.read_gene_sets(source)
