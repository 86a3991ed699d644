"""The core's parts of NOISeq."""

from foldwise._core.noiseq import dominated as dominated
from foldwise._core.noiseq import pooled_noise as pooled_noise
from foldwise._core.normalize import tmm as tmm
