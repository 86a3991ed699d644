"""The works behind limma's options, and the sentences that say they were used."""

from foldwise._base.citations import cite

LIMMA = cite(
    "Ritchie et al., 2015",
    "Ritchie ME, Phipson B, Wu D, Hu Y, Law CW, Shi W, Smyth GK (2015). limma powers differential expression analyses "
    "for RNA-sequencing and microarray studies. Nucleic Acids Research 43:e47.",
)
VOOM = cite(
    "Law et al., 2014",
    "Law CW, Chen Y, Shi W, Smyth GK (2014). voom: precision weights unlock linear model analysis tools for RNA-seq "
    "read counts. Genome Biology 15:R29.",
)
ZEROS = cite(
    "Lun and Smyth, 2017",
    "Lun ATL, Smyth GK (2017). No counts, no variance: allowing for loss of degrees of freedom when assessing "
    "biological variability from RNA-seq data. Statistical Applications in Genetics and Molecular Biology 16:83-93.",
)
_ROBUST = cite(
    "Phipson et al., 2016",
    "Phipson B, Lee S, Majewski IJ, Alexander WS, Smyth GK (2016). Robust hyperparameter estimation protects against "
    "hypervariable genes and improves power to detect differential expression. Annals of Applied Statistics "
    "10:946-963.",
)
_QUALITY = cite(
    "Liu et al., 2015",
    "Liu R, Holik AZ, Su S, et al. (2015). Why weight? Modelling sample and observational level variability improves "
    "power in RNA-seq analyses. Nucleic Acids Research 43:e97.",
)
_BLOCKS = cite(
    "Smyth et al., 2005",
    "Smyth GK, Michaud J, Scott H (2005). The use of within-array replicate spots for assessing differential "
    "expression in microarray experiments. Bioinformatics 21:2067-2075.",
)


def describe_options(robust: bool, sample_weights: bool, block: str | None) -> list[str]:
    sentences = {
        f"The prior was estimated robustly ({_ROBUST}).": robust,
        f"Samples were weighted by their estimated quality ({_QUALITY}).": sample_weights,
        f"Samples with the same {block} were modelled as correlated. Their correlation was estimated from all genes "
        f"({_BLOCKS}).": block,
    }
    return [sentence for sentence, applies in sentences.items() if applies]
