from ._pydeseq2 import Inference as Inference
from ._scanpy import rank_genes_groups as rank_genes_groups
from ._scipy import mannwhitneyu as mannwhitneyu
