import pytest

import foldwise as fw
from studies import B_VS_A, simulated

CONTRAST = ("group", "treated", "control")


@pytest.mark.parametrize(("share", "verdict"), [(0.9, "Stable"), (0, "Unstable")])
def test_the_verdict_follows_the_signal(share, verdict):
    counts, samples, _ = fw.evaluate.simulate(600, 5, share=share, dispersion=0.02)
    check = fw.stability(counts, samples, CONTRAST, resamples=10)
    assert check.verdict.startswith(verdict) and verdict in str(check)
    assert check.genes["same_sign"].mean() > 0.95 if share else check.genes["same_sign"].mean() < 0.9


@pytest.mark.parametrize(
    "options", [{"design": "~ pair + group"}, {"method": fw.Voom(block="pair")}, {"method": "deseq2"}]
)
def test_it_depends_on_the_seed_alone(options):
    first, second = (fw.stability(*simulated(), B_VS_A, resamples=3, threads=threads, **options) for threads in (1, 2))
    assert first.correlations.tolist() == second.correlations.tolist() and 0.5 < first.correlation < 1


def test_two_samples_a_group_are_too_few():
    with pytest.raises(fw.InputError, match="needs 3 samples"):
        fw.stability(*fw.evaluate.simulate(200, 2)[:2], CONTRAST)


def test_an_audit_of_small_groups_points_to_it():
    assert "fw.stability" in fw.audit(*fw.evaluate.simulate(200, 3)[:2], CONTRAST).verdict
