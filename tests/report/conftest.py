import pytest


@pytest.fixture(scope="session")
def markup():
    """Text that HTML, plotly's labels, its templates and a spreadsheet would each read as more than text."""
    return "=</script><b id='made'>$x^$ %{x} &lt; \"& 基因"


@pytest.fixture(scope="session")
def marked_up(markup, compare, counts, samples):
    """A result with markup in the names of its best gene, of a sample and of a group."""
    best = compare(method="voom").significant().index[0]
    return compare(
        counts.rename(index={best: markup, "gene0002": "gene001"}, columns={"s01": markup}),
        samples.rename(index={"s01": markup}).replace("control", markup),
        ("group", "treated", markup),
        method="voom",
    )
