"""The core's parts of dearseq."""

from foldwise._core.dearseq import exceedances as exceedances
from foldwise._core.dearseq import log_residuals as log_residuals
from foldwise._core.dearseq import scores as scores
